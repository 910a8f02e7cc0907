# SPDX-License-Identifier: MIT
# The bare-metal hypervisor, on the page walkers of QEMU and Bochs.

METAL_TARGETS := x86 arm64 power power-le riscv
METAL_BUILD_PACKAGES := clang lld
METAL_RUN_PACKAGES := qemu-system-x86 qemu-system-arm qemu-system-ppc qemu-system-misc \
	qemu-system-data bochs bochs-term vgabios

# $(call metal_make,GOAL) makes it for each target, on every core unless make was given -j.
metal_make = for target in $(METAL_TARGETS); do \
	$(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc)) \
		-f hosts/metal/Makefile TARGET=$$target $(1) || exit; done

.PHONY: metal metal-images metal-emulators soak-metal lint-metal

metal: metal-images metal-emulators
	tests/metal/run

soak-metal: metal-images metal-emulators
	tests/metal/run --soak

metal-images:
	@scripts/need-packages $(METAL_BUILD_PACKAGES)
	+@$(call metal_make,images)

metal-emulators:
	@scripts/need-packages $(METAL_RUN_PACKAGES)

# scripts/lint has clang-format and shellcheck look at these files.
lint-metal:
	@scripts/need-packages $(METAL_BUILD_PACKAGES) clang-tidy
	+@$(call metal_make,lint)
