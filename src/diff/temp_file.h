/*
 * temp_file.h
 *	  Writes and reads a whole block of a temporary file, or raises.  Private to diff/.
 */
#ifndef BATCHRECON_TEMP_FILE_H
#define BATCHRECON_TEMP_FILE_H

#include "pgstat.h"
#include "storage/fd.h"

static inline void
temp_file_write(File file, char *bytes, int length, int64 offset)
{
	if (FileWrite(file, bytes, length, offset, PG_WAIT_EXTENSION) != length)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not write to file \"%s\": %m", FilePathName(file)));
}

static inline void
temp_file_read(File file, char *bytes, int length, int64 offset)
{
	if (FileRead(file, bytes, length, offset, PG_WAIT_EXTENSION) != length)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read from file \"%s\": %m", FilePathName(file)));
}

#endif
