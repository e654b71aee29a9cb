EXTENSION = batchrecon
EXTVERSION = 0.1.0

MODULE_big = batchrecon
OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*.c src/*/*.c)))

# The install script is these subjects' SQL, in this order.
SUBJECTS = common partner store request outbox retry ledger diff reconcile monitor access
SQL_PARTS = $(foreach subject,$(SUBJECTS),$(foreach part,tables functions views,$(wildcard src/$(subject)/$(part).sql)))
DATA_built = $(EXTENSION)--$(EXTVERSION).sql

REGRESS = $(basename $(notdir $(sort $(wildcard sql/*.sql))))
REGRESS_OPTS = --encoding=UTF8
ISOLATION = $(basename $(notdir $(sort $(wildcard test/isolation/specs/*.spec))))
ISOLATION_OPTS = --inputdir=test/isolation --encoding=UTF8

XML2_CONFIG ?= xml2-config
PG_CPPFLAGS = -Isrc $(shell $(XML2_CONFIG) --cflags)
SHLIB_LINK = $(shell $(XML2_CONFIG) --libs)
EXTRA_CLEAN = $(OBJS:.o=.d) build

# Export only the entry points, as PostgreSQL 16 and later do by themselves.
PG_CFLAGS = -MMD -MP -fvisibility=hidden
PG_CPPFLAGS += -DPGDLLEXPORT='__attribute__((visibility("default")))'

# Nothing here gains from JIT inlining, so the build needs no clang.
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
ifneq ($(wildcard $(PGXS)),)
include $(PGXS)
endif

-include $(OBJS:.o=.d)

$(DATA_built): $(SQL_PARTS)
	cat $^ > $@

PYTHON3 ?= /usr/bin/python3
export PG_CONFIG

.PHONY: test psql
test:
	$(PYTHON3) -m pytest $(TESTS)

psql:
	PYTHONPATH=test $(PYTHON3) -m harness psql
