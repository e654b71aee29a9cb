EXTENSION = batchrecon
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(EXTENSION).control)

# The library is named by its version, so that one release's tables never meet another's code.
MODULE_big = $(EXTENSION)-$(EXTVERSION)
OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*.c src/*/*.c src/*/*/*.c)))

# The install script is these folders' tables, then their functions, then their views.
SUBJECTS = common guard partner store outbox answer request retry ledger diff reconcile discrepancy people monitor \
	recovery access
SQL_PARTS = $(foreach part,tables functions views,$(foreach subject,$(SUBJECTS),$(sort $(wildcard src/$(subject)/*$(part).sql))))
FRESH_SQL = $(EXTENSION)--$(EXTVERSION).sql
UPDATE_SQL = $(EXTENSION)--0.1.0--$(EXTVERSION).sql
DATA_built = $(FRESH_SQL) $(UPDATE_SQL)
DATA = $(EXTENSION)--$(EXTVERSION).control

REGRESS = $(basename $(notdir $(sort $(wildcard sql/*.sql))))
REGRESS_OPTS = --encoding=UTF8
ISOLATION = $(basename $(notdir $(sort $(wildcard test/isolation/specs/*.spec))))
ISOLATION_OPTS = --inputdir=test/isolation --encoding=UTF8

PG_CONFIG ?= pg_config

# A server that brings its own libxml2, ICU and zlib has them loaded already, so build against those.
XML2_CONFIG ?= $(firstword $(wildcard $(shell $(PG_CONFIG) --bindir 2>/dev/null)/xml2-config) xml2-config)
PG_CPPFLAGS := -Isrc $(shell $(XML2_CONFIG) --cflags 2>/dev/null)
SHLIB_LINK := $(filter -L%,$(shell $(XML2_CONFIG) --libs 2>/dev/null)) -lxml2 -lzip -lz -licui18n -licuuc
STAND_IN = updates/0.1.0/stand_in
EXTRA_CLEAN = $(OBJS:.o=.d) $(addprefix $(STAND_IN),.o .d $(DLSUFFIX)) build dist

# Export only the entry points, as PostgreSQL 16 and later do by themselves.
PG_CFLAGS = -MMD -MP -fvisibility=hidden
PG_CPPFLAGS += -DPGDLLEXPORT='__attribute__((visibility("default")))'

# Nothing here gains from JIT inlining, so the build needs no clang.
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs 2>/dev/null)
ifneq ($(wildcard $(PGXS)),)
include $(PGXS)
else
all install installcheck uninstall clean:
	$(error $(PG_CONFIG) names no PostgreSQL to build against: install its development files, or set PG_CONFIG)
endif

-include $(OBJS:.o=.d)

$(FRESH_SQL): $(SQL_PARTS) src/access/privileges.sql
	cat $^ > $@

# The same parts, reworded to run over an existing installation: see updates/README.md.
$(UPDATE_SQL): $(SQL_PARTS) $(wildcard updates/0.1.0/*.s*)
	sed -E -f updates/0.1.0/reword.sed $(SQL_PARTS) | cat updates/0.1.0/before.sql - updates/0.1.0/after.sql > $@

# 0.1.0's library goes on serving until each database is updated. Where it is gone, a stand-in names that step.
ifneq ($(wildcard $(PGXS)),)
OLD_LIBRARY = $(DESTDIR)$(pkglibdir)/$(EXTENSION)$(DLSUFFIX)
all: $(STAND_IN)$(DLSUFFIX)
$(STAND_IN).o: CFLAGS += $(CFLAGS_SL) -DCURRENT_LIBRARY='"$(MODULE_big)"'
install: install-stand-in
install-stand-in: $(STAND_IN)$(DLSUFFIX) install-lib
	test -e '$(OLD_LIBRARY)' || $(INSTALL_SHLIB) $< '$(OLD_LIBRARY)'
uninstall: uninstall-stand-in
uninstall-stand-in:
	rm -f '$(OLD_LIBRARY)'
.PHONY: install-stand-in uninstall-stand-in

# batchrecon_proxy is SQL alone, and needs PL/Proxy only where it is created.
all install uninstall clean: %: proxy-%
proxy-all proxy-install proxy-uninstall proxy-clean: proxy-%:
	$(MAKE) -C proxy $* PG_CONFIG='$(PG_CONFIG)'
proxy-install: proxy-all
.PHONY: proxy-all proxy-install proxy-uninstall proxy-clean
endif

# The targets below install what they lack, and use only throwaway clusters: see docs/building.md.
.PHONY: test test-all mutants proxy-catalog psql demo bench lint format dist deb
PYTHON3 ?= /usr/bin/python3
export PG_CONFIG PYTHON3

test:
	@bash .ci/packages server tests
	$(PYTHON3) -m pytest $(TESTS)

test-all:
	@bash .ci/run $(or $(ON),14 15 16 17 18 assertions sanitizers mutants)

mutants:
	@bash .ci/packages server
	@PYTHONPATH=test $(PYTHON3) -m simulator.mutants

proxy-catalog:
	@bash .ci/packages server
	@PYTHONPATH=test $(PYTHON3) -m harness psql -X -v ON_ERROR_STOP=1 -f proxy/list_catalog.sql -o proxy/catalog.sql

psql:
	@bash .ci/packages server
	@PYTHONPATH=test $(PYTHON3) -m harness psql

demo:
	@bash .ci/packages server
	@PYTHONPATH=test:examples $(PYTHON3) -m harness $(PYTHON3) examples/demo.py

bench:
	@bash .ci/packages server proxy
	@PYTHONPATH=test $(PYTHON3) -m bench $(BENCH)

lint format:
	@bash .ci/packages server linters
	@bash .ci/lint $@

RELEASE = $(EXTENSION)-$(EXTVERSION)

dist:
	mkdir -p dist
	git archive --prefix=$(RELEASE)/ --output=dist/$(RELEASE).zip HEAD

# Built in a copy, because Debian's tools clean the tree and write beside it.
deb:
	@bash .ci/packages server debian
	rm -rf build/deb
	mkdir -p build/deb/$(RELEASE) dist
	cp -R Makefile *.control src updates proxy docs examples debian LICENSE $(wildcard *.md) build/deb/$(RELEASE)
	export PG_SUPPORTED_VERSIONS=$$($(PG_CONFIG) --version | grep -Eo -m1 '[0-9]+' | head -n1) && \
		cd build/deb/$(RELEASE) && umask 022 && pg_buildext updatecontrol && \
		env -u MAKEFLAGS -u PG_CONFIG dpkg-buildpackage --build=binary --no-sign
	cp build/deb/*.deb dist
