# SPDX-License-Identifier: MIT
# Debian's Linux, KVM's modules and the lab: see docs/lab.md. The scripts know what is up to date.

KVM ?= slat
ifeq ($(filter slat stock,$(KVM)),)
$(error KVM must be slat or stock, not '$(KVM)')
endif

FETCH_PACKAGES := xz-utils
COMPILER_PACKAGES := gcc libc6-dev make binutils
MODULE_PACKAGES := $(COMPILER_PACKAGES) gcc-12 patch rsync kmod pahole libelf1 libssl3 zlib1g
DEBUG_KERNEL_PACKAGES := $(COMPILER_PACKAGES) bc bison flex libelf-dev
LAB_PACKAGES := $(COMPILER_PACKAGES) $(FETCH_PACKAGES) qemu-system-x86 busybox-static cpio kmod

LAB_CFLAGS := -std=gnu11 -D_GNU_SOURCE -O2 -Wall -Wextra -Wconversion -Werror -static -pthread

.PHONY: linux-source linux debug-kernel kvm kvm-debug lab-packages lab-base lab lab-debug

linux-source:
	@scripts/need-packages $(FETCH_PACKAGES)
	@scripts/fetch-linux --source-only

linux:
	@scripts/need-packages $(FETCH_PACKAGES)
	@scripts/fetch-linux

debug-kernel: linux
	@scripts/need-packages $(DEBUG_KERNEL_PACKAGES)
	@scripts/build-debug-kernel

kvm: linux
	@scripts/need-packages $(MODULE_PACKAGES)
	@scripts/build-module debian

kvm-debug: debug-kernel
	@scripts/need-packages $(MODULE_PACKAGES)
	@scripts/build-module debug

lab-packages:
	@scripts/need-packages $(LAB_PACKAGES)

# Renamed into place, because another lab may be copying it.
define build-lab-program
@mkdir -p $(@D)
@gcc $(LAB_CFLAGS) -s -o $@.$$$$ $(filter %.c,$^) && mv $@.$$$$ $@
endef

build/lab/hold-vms: lab/inside/hold-vms.c | lab-packages
	$(build-lab-program)

# All that lab/run needs for $(KVM): on Debian's kernel, and on the debug kernel.
lab-base: lab-packages linux build/lab/hold-vms
lab: lab-base $(if $(filter slat,$(KVM)),kvm)
lab-debug: lab-base debug-kernel $(if $(filter slat,$(KVM)),kvm-debug)
