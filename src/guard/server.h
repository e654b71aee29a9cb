/*
 * server.h
 *	  What a server can tell of its own past.
 */
#ifndef BATCHRECON_SERVER_H
#define BATCHRECON_SERVER_H

#include "access/xlogdefs.h"
#include "nodes/pg_list.h"

/* The server that the database runs on, or ran on. */
typedef struct Server
{
	int64 system_identifier;
	TimeLineID timeline;
	List *standbys;	   /* the names in synchronous_standby_names */
	char *base_backup; /* where the backup starts that it was started from without recovery, or NULL
						*/
	int32 conninfo_hash; /* of primary_conninfo, which a promoted standby keeps */
} Server;

extern Server this_server(void);
extern bool same_server(const Server *a, const Server *b);
extern const char *why_claims_may_be_lost(const Server *before, const Server *now);

#endif
