/*
 * batch_id.h
 */
#ifndef BATCHRECON_BATCH_ID_H
#define BATCHRECON_BATCH_ID_H

#include "utils/uuid.h"

extern pg_uuid_t *batch_id_new(const char *partner);

#endif
