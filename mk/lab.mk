# SPDX-License-Identifier: MIT
# Debian's Linux, KVM's modules and the lab: see docs/lab.md. The scripts know what is up to date.

KVM ?= slat
ifeq ($(filter slat stock,$(KVM)),)
$(error KVM must be slat or stock, not '$(KVM)')
endif

FETCH_PACKAGES := xz-utils
COMPILER_PACKAGES := gcc libc6-dev make binutils
MODULE_PACKAGES := $(COMPILER_PACKAGES) gcc-12 patch rsync kmod pahole libelf1 libssl3 zlib1g
DEBUG_KERNEL_PACKAGES := $(COMPILER_PACKAGES) bc bison flex libelf-dev patch
LAB_PACKAGES := $(COMPILER_PACKAGES) $(FETCH_PACKAGES) qemu-system-x86 busybox-static cpio kmod
# The libraries of memcached, which itself is only unpacked.
MEMCACHED_PACKAGES := libevent-2.1-7 libsasl2-2 libssl3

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

.PHONY: guest-kernel-check run test-run soak-run selftests test-lab soak-lab soak-selftests

build/lab/guest: lab/demo/guest.c | lab-packages
	$(build-lab-program)

# KERNEL goes through the environment, where no character of a path is special.
export KERNEL

guest-kernel-check:
	@$(if $(KERNEL),lab/demo/check-kernel "$$KERNEL")

run: guest-kernel-check all lab-base kvm build/lab/guest
	@lab/demo/run $(if $(KERNEL),--guest-kernel "$$KERNEL") stock slat

test-run: all lab build/lab/guest
	lab/demo/run --report build/lab/test-run.html $(KVM)

soak-run: all lab-debug build/lab/guest
	lab/demo/run --report build/lab/soak-run.html --kernel debug $(KVM)

.PHONY: soak-migrations soak-handover

build/lab/small-guest: LAB_CFLAGS += -DWORKER_PAGES=2048
build/lab/small-guest: lab/demo/guest.c | lab-packages
	$(build-lab-program)

soak-migrations: lab build/lab/small-guest
	lab/migrations/run --kvm $(KVM)

soak-handover: lab-base kvm build/lab/small-guest
	lab/handover/run

.PHONY: soak-memcached

build/lab/memcached-client: lab/memcached/client.c | lab-packages
	$(build-lab-program)

soak-memcached: lab build/lab/memcached-client
	@scripts/need-packages $(MEMCACHED_PACKAGES)
	lab/memcached/run $(KVM)

selftests: linux
	@scripts/need-packages $(COMPILER_PACKAGES) rsync
	@scripts/build-selftests lab/selftests/*.cases

test-lab: lab selftests build/lab/guest
	@scripts/need-packages $(MODULE_PACKAGES)
	lab/tests/run debian $(KVM)
	lab/selftests/run lab/selftests/quick.cases --kvm $(KVM)

soak-lab: lab-debug selftests
	lab/tests/run debug $(KVM)
	lab/selftests/run lab/selftests/quick.cases --kvm $(KVM) --kernel debug --timeout 3600

soak-selftests: lab-debug selftests
	lab/selftests/run lab/selftests/slow.cases --kvm $(KVM) --kernel debug --cpu max,erms=off \
		--timeout 3600

.PHONY: lint-lab

lint-lab: linux
	@scripts/need-packages clang-tidy patch
	@scripts/lint-kernel-code
