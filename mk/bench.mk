# SPDX-License-Identifier: MIT
# The engine beside KVM's own code, natively: see docs/performance.md.
# BENCH holds options, as in: make bench BENCH='--rows fault,split --guest 4G'

BENCH_PACKAGES := gcc libc6-dev linux-libc-dev make binutils patch libjansson-dev \
	libnuma-dev
BENCH_LINUX := build/bench/linux

# What every side, and the shim under it, is compiled with: the kernel's code generation.
BENCH_MEASURED_FLAGS := -O2 -mgeneral-regs-only -fno-pie -fno-strict-aliasing -fno-strict-overflow \
	-fno-delete-null-pointer-checks -fno-stack-protector
BENCH_SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
BENCH_CPPFLAGS := -std=gnu11 -D_GNU_SOURCE -Ibench -Iinclude -Ihosts/posix/include \
	-Werror=implicit-function-declaration
BENCH_WARNINGS := -Wall -Wextra -Wconversion -Werror
BENCH_FACTS = -DMEASURED_FLAGS='"$(BENCH_MEASURED_FLAGS)"' \
	-DLINUX_VERSION='"$(file <build/linux/source.version)"'

BENCH_STOCK_FLAGS := -isystem $(BENCH_LINUX)/stock -DSIDE=stock_side -DIS_STOCK=true
# Kernel code leaves a callback's unused parameters unmarked.
BENCH_MODULE_FLAGS := -isystem $(BENCH_LINUX)/module -Isrc -DSIDE=module_side -DIS_STOCK=false \
	-Wno-unused-parameter
BENCH_KERNEL_CHECKS := --checks=-misc-unused-parameters

BENCH_HARNESS := $(filter-out bench/main.c,$(wildcard bench/*.c bench/rows/*.c bench/studies/*.c)) \
	cli/host/cpu.c
BENCH_MACHINE := bench/shim/lock.c bench/shim/memory.c bench/shim/string.c bench/shim/task.c
BENCH_AROUND_KVM := bench/shim/kernel.c bench/shim/kvm.c bench/sides/kvm.c bench/sides/kvm_vm.c
BENCH_AROUND_LIBRARY := bench/sides/library.c bench/sides/library_host.c
BENCH_ENGINE := $(strip $(file <src/sources))
BENCH_POSIX := $(wildcard hosts/posix/*.c)
BENCH_PORT := $(wildcard hosts/kvm/*.c)

.PHONY: bench test-bench lint-bench bench-packages

bench: build/bench/timed/bench
	@$< --json build/bench.json $(BENCH)

test-bench: build/bench/timed/bench build/bench/sanitized/bench build/bench/timed/sabotage
	@scripts/need-packages jq
	bench/tests/run $^

# Building is part of it: all but Linux's own files are compiled with BENCH_WARNINGS.
lint-bench: build/bench/timed/bench build/bench/timed/sabotage
	@scripts/need-packages clang-tidy
	@$(call bench-tidy,bench/main.c $(BENCH_HARNESS) $(BENCH_MACHINE) $(BENCH_AROUND_LIBRARY) \
		bench/sides/vm.c bench/tests/sabotage.c,$(BENCH_FACTS))
	@$(call bench-tidy,$(BENCH_AROUND_KVM) $(BENCH_PORT),$(BENCH_MODULE_FLAGS), \
		$(BENCH_KERNEL_CHECKS))

bench-tidy = $(call tidy,$(1),$(BENCH_CPPFLAGS) -fno-caret-diagnostics $(2),$(3))

bench-packages:
	@scripts/need-packages $(BENCH_PACKAGES)

$(BENCH_LINUX)/module.stamp: $(wildcard hosts/kvm/*.[ch] hosts/kvm/patches/*.patch)
$(BENCH_LINUX)/stock.stamp $(BENCH_LINUX)/module.stamp: $(BENCH_LINUX)/%.stamp: bench/extract-kvm \
		scripts/stage-kvm.sh bench/shim/borrowed.list $(wildcard build/linux/source.version) \
		| linux-source bench-packages
	@bench/extract-kvm $* $(BENCH_LINUX)/$*
	@touch $@

# $(call bench-compile,SOURCE,FLAGS). -MD, since the shim is also reached through system headers.
define bench-compile
@mkdir -p $(@D)
@gcc $(BENCH_CPPFLAGS) -g -MD -MP $(BENCH_VARIANT_FLAGS) $(2) -c -o $@ $(1)
endef

# A side becomes one object that exports only its struct, so that two KVMs fit in one program.
define bench-seal-side
@ld -r -o $@.open $^
@objcopy --keep-global-symbol=$(basename $(@F))_side $(BENCH_STRING_FUNCTIONS) $@.open $@
@rm $@.open
endef

bench-objects = $(patsubst %.c,build/bench/$(1)/%.o,$(2))

# $(call bench-variant,NAME): the rules for the programs in build/bench/NAME.
define bench-variant
build/bench/$(1)/harness/%.o: %.c mk/bench.mk | bench-packages
	$$(call bench-compile,$$<,-O2 -fno-pie $(BENCH_WARNINGS) $$(BENCH_FACTS))
build/bench/$(1)/harness/bench/main.o: $(BENCH_LINUX)/stock.stamp

build/bench/$(1)/common/%.o: %.c mk/bench.mk | bench-packages
	$$(call bench-compile,$$<,$(BENCH_MEASURED_FLAGS) $(BENCH_WARNINGS) -Isrc)

build/bench/$(1)/stock/%.o: %.c mk/bench.mk $(BENCH_LINUX)/stock.stamp
	$$(call bench-compile,$$<,$(BENCH_MEASURED_FLAGS) $(BENCH_WARNINGS) $(BENCH_STOCK_FLAGS))
build/bench/$(1)/stock-linux/%.o: mk/bench.mk $(BENCH_LINUX)/stock.stamp
	$$(call bench-compile,$(BENCH_LINUX)/stock/$$*.c,$(BENCH_MEASURED_FLAGS) $(BENCH_STOCK_FLAGS))

build/bench/$(1)/module/%.o: %.c mk/bench.mk $(BENCH_LINUX)/module.stamp
	$$(call bench-compile,$$<,$(BENCH_MEASURED_FLAGS) $(BENCH_WARNINGS) $(BENCH_MODULE_FLAGS))
build/bench/$(1)/module-linux/%.o: mk/bench.mk $(BENCH_LINUX)/module.stamp
	$$(call bench-compile,$(BENCH_LINUX)/module/$$*.c,$(BENCH_MEASURED_FLAGS) $(BENCH_MODULE_FLAGS))

build/bench/$(1)/stock.o: $(call bench-objects,$(1)/stock,$(BENCH_AROUND_KVM)) \
		$(call bench-objects,$(1)/stock-linux,spte.c tdp_iter.c tdp_mmu.c)
	$$(bench-seal-side)
build/bench/$(1)/module.o: $(call bench-objects,$(1)/module,$(BENCH_AROUND_KVM) $(BENCH_PORT)) \
		$(call bench-objects,$(1)/module-linux,spte.c) \
		$(call bench-objects,$(1)/common,$(BENCH_ENGINE))
	$$(bench-seal-side)
build/bench/$(1)/library.o: $(call bench-objects,$(1)/common,$(BENCH_AROUND_LIBRARY) $(BENCH_ENGINE))
	$$(bench-seal-side)
build/bench/$(1)/vm.o: $(call bench-objects,$(1)/common,bench/sides/vm.c $(BENCH_POSIX) $(BENCH_ENGINE))
	$$(bench-seal-side)

build/bench/$(1)/bench: build/bench/$(1)/harness/bench/main.o
build/bench/$(1)/sabotage: build/bench/$(1)/harness/bench/tests/sabotage.o
build/bench/$(1)/bench build/bench/$(1)/sabotage: $(call bench-objects,$(1)/common,$(BENCH_MACHINE)) \
		$(call bench-objects,$(1)/common,$(BENCH_POSIX) $(BENCH_ENGINE)) \
		$(addprefix build/bench/$(1)/,stock.o library.o module.o vm.o) \
		$(call bench-objects,$(1)/harness,$(BENCH_HARNESS))
	@gcc -no-pie -pthread $$(BENCH_VARIANT_FLAGS) -o $$@ $$^ -ljansson -lnuma -lm
endef

build/bench/timed/%: BENCH_STRING_FUNCTIONS := --redefine-sym memset=kernel_memset \
	--redefine-sym memcpy=kernel_memcpy
build/bench/sanitized/%: BENCH_VARIANT_FLAGS := $(BENCH_SANITIZERS)
$(foreach variant,timed sanitized,$(eval $(call bench-variant,$(variant))))

$(call include-dependencies,build/bench)
