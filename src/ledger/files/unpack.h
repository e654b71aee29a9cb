/*
 * unpack.h
 *	  Opens gzip files and ZIP archives, within a limit on their unpacked size.
 */
#ifndef BATCHRECON_LEDGER_UNPACK_H
#define BATCHRECON_LEDGER_UNPACK_H

#include "ledger/files/source.h"

typedef void (*FileVisitor)(void *arg, const Source *file);

extern void unpack_each(const Source *source, FileVisitor visit, void *arg);

#endif
