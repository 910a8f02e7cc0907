# SPDX-License-Identifier: MIT
# The engine beside KVM's own code, natively: see docs/performance.md.
# BENCH holds options, as in: make bench BENCH='--rows fault,split --guest 4G'

LINUX ?= 6.12
# build/bench for the default series, and build/bench-SERIES for another.
BENCH_FOLDER := $(patsubst %-6.12,%,build/bench-$(LINUX))
BENCH_PACKAGES := $(MESON_PACKAGES) linux-libc-dev pkg-config patch libjansson-dev libnuma-dev
BENCH_STAMPS := $(BENCH_FOLDER)/linux/stock.stamp $(BENCH_FOLDER)/linux/module.stamp

# Checking the default series also checks these, in what differs.
BENCH_OTHER_SERIES := $(if $(filter 6.12,$(LINUX)), \
	$(filter-out 6.12,$(patsubst bench/linux-%,%,$(wildcard bench/linux-*))))
for-other-series = $(foreach series,$(BENCH_OTHER_SERIES), \
	$(MAKE) --no-print-directory $(1) LINUX=$(series) &&) true

.PHONY: bench bench-program test-bench test-bench-series lint-bench lint-bench-series \
	lint-bench-others

$(BENCH_FOLDER)/linux/module.stamp: $(shell find hosts/kvm -type f)
$(BENCH_STAMPS): bench/extract-kvm scripts/stage-kvm.sh bench/shim/borrowed.list \
		bench/linux-$(LINUX)/borrowed.list $(wildcard build/linux*/source.version) | linux-source
	@scripts/need-packages $(BENCH_PACKAGES)
	@bench/extract-kvm $(notdir $(@:.stamp=)) $(@:.stamp=)
	@touch $@

$(BENCH_FOLDER)/build.ninja: folder_packages := $(BENCH_PACKAGES)
$(BENCH_FOLDER)/build.ninja: folder_options = $(call part,bench) -Dlinux=$(LINUX)
$(BENCH_FOLDER)/build.ninja: folder_compiler := gcc
$(BENCH_FOLDER)/build.ninja: | $(BENCH_STAMPS)

bench-program: $(BENCH_FOLDER)/build.ninja $(BENCH_STAMPS)
	@scripts/build $(BENCH_FOLDER) bench/timed
	@mkdir -p $(BENCH_FOLDER)/timed
	@ln -sf ../bench/timed $(BENCH_FOLDER)/timed/bench

bench: bench-program
	@$(BENCH_FOLDER)/timed/bench --json $(BENCH_FOLDER).json $(BENCH)

test-bench: bench-program
	@scripts/need-packages jq
	@scripts/build $(BENCH_FOLDER) bench/sanitized bench/sabotage bench/same-sptes bench/port
	$(BENCH_FOLDER)/bench/same-sptes
	$(BENCH_FOLDER)/bench/port
	bench/tests/run $(addprefix $(BENCH_FOLDER)/bench/,timed sanitized sabotage)
	+@$(call for-other-series,test-bench-series)

test-bench-series: bench-program
	@scripts/build $(BENCH_FOLDER) bench/same-sptes
	$(BENCH_FOLDER)/bench/same-sptes
	bench/tests/run $(BENCH_FOLDER)/bench/timed

lint-bench: bench-program lint-bench-others
	@scripts/need-packages $(LINT_PACKAGES)
	@scripts/lint --only '^(bench|hosts/kvm)/' $(BENCH_FOLDER)

lint-bench-others:
	+@$(call for-other-series,lint-bench-series)

lint-bench-series: bench-program
	@scripts/need-packages $(LINT_PACKAGES)
	@scripts/lint --only '^(bench/shim/kvm\.c|hosts/kvm/x86/linux-$(LINUX)/)' $(BENCH_FOLDER)
