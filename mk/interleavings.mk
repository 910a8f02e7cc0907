# SPDX-License-Identifier: MIT
# Every interleaving of each pair of operations, on the strict model: see CONTRIBUTING.md.

SEARCH_PACKAGES := gcc libc6-dev libcmocka-dev
SEARCH_FLAGS := -std=gnu11 -D_GNU_SOURCE -DSLAT_PAUSE_POINTS -DSLAT_PAUSE_EVERYWHERE -Iinclude \
	-Isrc -Itests -Wall -Wextra -Werror
SEARCH_OWN := $(wildcard tests/interleavings/*.c)
SEARCH_SHARED := $(filter-out %/main.c %/search_tests.c,$(SEARCH_OWN)) \
	$(filter-out src/reclaim/%,$(strip $(file <src/sources))) $(wildcard tests/hardware/*.c tests/model/*.c)
SEARCH_PROGRAMS := build/interleavings/interleavings build/interleavings/search-tests

.PHONY: test-interleavings soak-interleavings lint-interleavings interleavings-packages

interleavings-packages:
	@scripts/need-packages $(SEARCH_PACKAGES)

# Millions of plays leave no time for the sanitizers.
build/interleavings/%.o: %.c mk/interleavings.mk | interleavings-packages
	@mkdir -p $(@D)
	@gcc $(SEARCH_FLAGS) -O1 -g1 -MMD -MP -c -o $@ $<

build/interleavings/interleavings: build/interleavings/tests/interleavings/main.o
build/interleavings/search-tests: build/interleavings/tests/interleavings/search_tests.o
$(SEARCH_PROGRAMS): $(SEARCH_SHARED:%.c=build/interleavings/%.o)
	@gcc -o $@ $^ -lcmocka

test-interleavings:
	@$(MAKE_ON_ALL_CORES) $(SEARCH_PROGRAMS)
	build/interleavings/search-tests
	tests/interleavings/run build/interleavings/interleavings tests/interleavings/quick.searches

soak-interleavings:
	@$(MAKE_ON_ALL_CORES) $(SEARCH_PROGRAMS)
	tests/interleavings/run build/interleavings/interleavings tests/interleavings/soak.searches

lint-interleavings: interleavings-packages
	@scripts/need-packages clang-tidy
	@$(call tidy,$(SEARCH_OWN),$(SEARCH_FLAGS))

$(call include-dependencies,build/interleavings)
