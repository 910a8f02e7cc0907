# SPDX-License-Identifier: MIT
# The engine on other architectures: built with no C library, and tested under qemu-user.

CROSS_PACKAGES := gcc clang binutils xz-utils qemu-user gcc-aarch64-linux-gnu \
	gcc-powerpc64-linux-gnu gcc-riscv64-linux-gnu libc6-dev-arm64-cross libc6-dev-ppc64-cross
CROSS_CMOCKA := build/cross/cmocka
CROSS_FLAGS := -std=gnu11 -D_GNU_SOURCE -DSLAT_PAUSE_POINTS -Iinclude -Isrc -Itests \
	-isystem $(CROSS_CMOCKA)/include -Wall -Werror -MMD -MP
CROSS_CMOCKA_FLAGS := -w -I$(CROSS_CMOCKA)/include $(addprefix -DHAVE_,SIGNAL_H STRINGS_H \
	INTTYPES_H STRSIGNAL SIGLONGJMP GCC_THREAD_LOCAL_STORAGE)

CROSS_SHARED := $(strip $(file <src/sources)) $(wildcard tests/hardware/*.c) $(CROSS_CMOCKA)/src/cmocka.c
CROSS_MODEL := tests/main.c $(wildcard $(patsubst %,tests/%/*.c,model conformance hazards vm random))
CROSS_STRESS := $(wildcard tests/stress/*.c)

.PHONY: test-cross soak-cross cross-packages

cross-packages:
	@scripts/need-packages $(CROSS_PACKAGES)

$(CROSS_CMOCKA)/src/cmocka.c: | cross-packages
	@scripts/fetch-cmocka

# $(call cross-programs,ARCHITECTURE). Only the engine is optimised: the rest compiles for longer
# than it runs.
define cross-programs
build/cross/$(1)/src/%.o: CROSS_OPTIMISE := -O2
build/cross/$(1)/tests/hardware/%.o build/cross/$(1)/tests/model/%.o: CROSS_OPTIMISE := -O1
build/cross/$(1)/$(CROSS_CMOCKA)/%.o: CROSS_FLAGS := $(CROSS_CMOCKA_FLAGS)
build/cross/$(1)/%.o: %.c mk/cross.mk | $(CROSS_CMOCKA)/src/cmocka.c
	@mkdir -p $$(@D)
	@$(1)-linux-gnu-gcc $$(CROSS_FLAGS) $$(CROSS_OPTIMISE) -c -o $$@ $$<

build/cross/$(1)/engine-tests: $(CROSS_MODEL:%.c=build/cross/$(1)/%.o)
build/cross/$(1)/stress: $(CROSS_STRESS:%.c=build/cross/$(1)/%.o)
build/cross/$(1)/engine-tests build/cross/$(1)/stress: $(CROSS_SHARED:%.c=build/cross/$(1)/%.o)
	@$(1)-linux-gnu-gcc -static -pthread -o $$@ $$^
endef
$(foreach architecture,aarch64 powerpc64,$(eval $(call cross-programs,$(architecture))))

CROSS_PROGRAMS := $(foreach program,engine-tests stress,$(patsubst %,build/cross/%/$(program), \
	aarch64 powerpc64))

test-cross: cross-packages
	@printf '%s\n' $(foreach compiler,gcc clang,$(patsubst %,'$(compiler) %',x86_64 aarch64 \
		powerpc64 riscv64)) | xargs -L 1 -P "$$(nproc)" tests/cross/freestanding
	@$(MAKE_ON_ALL_CORES) $(CROSS_PROGRAMS)
	tests/cross/run aarch64:arm64_4k40 powerpc64:radix_64k

soak-cross: cross-packages
	@$(MAKE_ON_ALL_CORES) $(CROSS_PROGRAMS)
	tests/cross/run aarch64:all powerpc64:all

$(call include-dependencies,build/cross)
