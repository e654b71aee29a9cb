/*
 * library.h
 *	  This shared library, in a process that may hold an earlier release's too.
 */
#ifndef BATCHRECON_LIBRARY_H
#define BATCHRECON_LIBRARY_H

extern bool setting_taken_over(const char *name, void *variable);
extern const char *library_for_workers(void);

#endif
