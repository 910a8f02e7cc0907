# SPDX-License-Identifier: MIT
# Builds or lints one target. From the top: make -f hosts/metal/Makefile TARGET=arm64 [lint]

TARGET_FLAGS_x86 := --target=x86_64-none-elf -mno-red-zone -mgeneral-regs-only
TARGET_FLAGS_arm64 := --target=aarch64-none-elf -mgeneral-regs-only
TARGET_FLAGS_riscv := --target=riscv64-none-elf -march=rv64imac -mcmodel=medany -mno-relax
POWER_FLAGS := -mabi=elfv2 -mcpu=pwr9 -mno-altivec -mno-vsx -msoft-float
TARGET_FLAGS_power := --target=powerpc64-none-elf $(POWER_FLAGS)
TARGET_FLAGS_power-le := --target=powerpc64le-none-elf $(POWER_FLAGS)

ifndef TARGET_FLAGS_$(TARGET)
$(error TARGET must be x86, arm64, power, power-le or riscv)
endif

METAL := hosts/metal
ARCH := $(METAL)/arch/$(TARGET:-le=)
OUT := build/metal/$(TARGET)

# Callbacks and steps share their signatures, so many have a parameter that they do not need.
FLAGS := $(TARGET_FLAGS_$(TARGET)) -std=gnu11 -O2 -ffreestanding -nostdlibinc -fno-pic \
	-fno-stack-protector -ffunction-sections -Iinclude -Ihosts/block/include \
	-Wall -Wextra -Wconversion -Wshadow -Wmissing-prototypes -Wno-unused-parameter -Werror

LIBRARY := $(strip $(file <src/sources)) $(wildcard hosts/block/*.c)
MACHINE := $(wildcard $(ARCH)/*.[cS] $(METAL)/runtime/*.c)
HYPERVISOR := $(wildcard $(METAL)/*.c $(METAL)/steps/*.c)
EXAMPLE := $(if $(filter arm64 riscv,$(TARGET)),examples/identity_map.c)

objects = $(1:%=$(OUT)/%.o)

.PHONY: images lint
.DELETE_ON_ERROR:

images: $(OUT)/hypervisor.bin $(if $(EXAMPLE),$(OUT)/identity-map.bin)
	@:

$(OUT)/hypervisor.bin: $(call objects,$(HYPERVISOR))
$(OUT)/identity-map.bin: $(call objects,$(EXAMPLE))
$(OUT)/hypervisor.bin $(OUT)/identity-map.bin: $(call objects,$(MACHINE) $(LIBRARY)) \
		$(ARCH)/link.ld $(METAL)/runtime/image.ld
	@ld.lld -L $(METAL) -T $(ARCH)/link.ld --gc-sections --oformat binary -Map $(@:.bin=.map) \
		-o $@ $(filter %.o,$^)

# Only slat itself sees its private headers.
$(OUT)/%.o: % $(METAL)/Makefile
	@mkdir -p $(@D)
	@clang $(FLAGS) $(if $(filter $<,$(LIBRARY)),-Isrc,-I$(METAL)) -MMD -MP -c -o $@ $<

lint: $(addprefix tidy/,$(filter %.c,$(MACHINE) $(HYPERVISOR) $(EXAMPLE)))

tidy/%:
	@clang-tidy --quiet --checks=-misc-unused-parameters $* -- $(FLAGS) -I$(METAL) \
		-fno-caret-diagnostics

-include $(patsubst %.o,%.d,$(call objects,$(LIBRARY) $(MACHINE) $(HYPERVISOR) $(EXAMPLE)))
