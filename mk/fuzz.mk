# SPDX-License-Identifier: MIT
# libFuzzer on the public calls and on the command's parsers: see CONTRIBUTING.md.

# Of each target.
FUZZ_SECONDS ?= 30
# Empty means all.
FUZZ_TARGETS ?=

FUZZ_PACKAGES := clang libclang-rt-dev libc6-dev libcmocka-dev libjansson-dev \
	libnuma-dev gnuplot-nox
FUZZ_FLAGS := -std=gnu11 -D_GNU_SOURCE -DSLAT_PAUSE_POINTS -DSLAT_VERSION='"fuzzed"' -Iinclude \
	-Isrc -Itests -Icli -Ihosts/posix/include -Ihosts/block/include -Wall -Werror
FUZZ_SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all

FUZZ_OWN := $(wildcard tests/fuzz/*.c tests/fuzz/*/*.c)
FUZZ_SHARED := tests/fuzz/main.c $(strip $(file <src/sources)) $(wildcard tests/hardware/*.c)
FUZZ_POSIX := $(wildcard hosts/posix/*.c) tests/hosts/support.c
FUZZ_CLI := $(wildcard cli/*.c cli/*/*.c cli/*/*/*.c)
FUZZ_PROGRAMS := $(addprefix build/fuzz/,engine reclaim command)
fuzz-objects = $(patsubst %.c,build/fuzz/objects/%.o,$(1))

.PHONY: test-fuzz soak-fuzz lint-fuzz fuzz-packages

fuzz-packages:
	@scripts/need-packages $(FUZZ_PACKAGES)

# Only the product's own edges guide the search. Comparisons would not help in the engine, whose
# input goes through dice. Only what runs for every entry is optimised.
build/fuzz/objects/src/%.o: FUZZ_EXTRA := -O1 -fsanitize-coverage=inline-8bit-counters,pc-table
$(call fuzz-objects,tests/hardware/%.c tests/model/%.c tests/random/reference.c): FUZZ_EXTRA := -O1
build/fuzz/objects/cli/%.o: FUZZ_EXTRA := -fsanitize=fuzzer-no-link \
	-include tests/fuzz/command/stand_ins.h
build/fuzz/objects/%.o: %.c mk/fuzz.mk | fuzz-packages
	@mkdir -p $(@D)
	@clang $(FUZZ_FLAGS) $(FUZZ_SANITIZERS) $(FUZZ_EXTRA) -gline-tables-only -MMD -MP -c -o $@ $<

build/fuzz/engine: $(call fuzz-objects,tests/vm/calls.c tests/vm/random.c \
	$(wildcard tests/fuzz/engine/*.c tests/model/*.c tests/random/*.c))
build/fuzz/reclaim: $(call fuzz-objects,tests/fuzz/reclaim.c tests/reclaim/random.c \
	tests/reclaim/rig.c $(FUZZ_POSIX))
build/fuzz/command: $(call fuzz-objects,$(wildcard tests/fuzz/command/*.c) $(FUZZ_CLI) $(FUZZ_POSIX))
# tests/fuzz/command defines a __wrap_ for each of these.
build/fuzz/command: FUZZ_WRAPPED := canvas_draw kvm_open output_check output_save \
	pinning_try_reserve results_create show_progress subject_find topology_enter
$(FUZZ_PROGRAMS): $(call fuzz-objects,$(FUZZ_SHARED))
	@clang $(FUZZ_SANITIZERS) -fsanitize=fuzzer $(FUZZ_WRAPPED:%=-Wl,--wrap=%) -o $@ $^ \
		-lcmocka -ljansson -lnuma -lm

test-fuzz:
	@$(MAKE_ON_ALL_CORES) $(FUZZ_PROGRAMS)
	tests/fuzz/run 0 $(FUZZ_TARGETS)

soak-fuzz:
	@$(MAKE_ON_ALL_CORES) $(FUZZ_PROGRAMS)
	tests/fuzz/run $(FUZZ_SECONDS) $(FUZZ_TARGETS)

lint-fuzz: fuzz-packages
	@scripts/need-packages clang-tidy
	@$(call tidy,$(FUZZ_OWN),$(FUZZ_FLAGS))

$(call include-dependencies,build/fuzz/objects)
