/*
 * archive.h
 *	  Reads the files of a ZIP archive, through libzip.
 */
#ifndef BATCHRECON_LEDGER_ARCHIVE_H
#define BATCHRECON_LEDGER_ARCHIVE_H

#include "ledger/files/source.h"
#include "ledger/values/text.h"

#define MAX_ARCHIVE_FILES 10000
#define NO_FILE (-1)

typedef struct Archive Archive;

extern Archive *archive_open(const Source *source);
extern int archive_count(const Archive *archive);
extern int archive_find(const Archive *archive, const char *name);
extern Span archive_name(const Archive *archive, int file);
extern int64 archive_unpacked_size(const Archive *archive);
extern void archive_start(Archive *archive, int file);
extern int archive_read(void *archive, char *buffer, int size);

#endif
