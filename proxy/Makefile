EXTENSION = batchrecon_proxy
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(EXTENSION).control)
DATA_built = $(EXTENSION)--$(EXTVERSION).sql

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# CREATE EXTENSION runs the generator, over the routes and a listing of batchrecon's catalog.
$(DATA_built): shards.sql access.sql routes.sql generator.sql catalog.sql finish.sql
	cat $^ > $@
