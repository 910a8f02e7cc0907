# SPDX-License-Identifier: MIT
# The front door. Each target installs the Debian packages that it lacks.

LIB_PACKAGES := gcc libc6-dev binutils meson ninja-build pkg-config libnuma-dev \
	libjansson-dev gnuplot-nox help2man
CHECK_PACKAGES := $(LIB_PACKAGES) libcmocka-dev jq man-db
LINT_PACKAGES := $(CHECK_PACKAGES) clang-format clang-tidy shellcheck

.PHONY: all help install check test soak soak-engine lint lint-engine clean

all: build/lib/build.ninja
	@meson compile -C build/lib
	@ln -sf lib/cli/slat build/slat

help:
	@echo 'make          the library, in build/lib, and build/slat (make install [PREFIX=...])'
	@echo 'make kvm      kvm.ko, kvm-amd.ko and kvm-intel.ko on slat, in build/kvm'
	@echo 'make deb      Debian packages of the libraries, the command and KVM, in build/deb'
	@echo 'make run      boot, migrate and swap a Linux guest in the lab (KERNEL=your bzImage)'
	@echo 'make compare  count faults, flushes and memory on stock KVM and on slat, in the lab'
	@echo 'make bench    time the engine beside KVM, natively'
	@echo 'make metal    a bare-metal hypervisor on all five formats, in QEMU and Bochs'
	@echo 'make amalgamation  the engine as slat.c and slat.h, in build/amalgamation'
	@echo 'make check    the tests that need no emulator'
	@echo 'make test     those, metal, and real KVM in the lab'
	@echo 'make soak     an hour of long runs, as root; CONTRIBUTING.md describes them'
	@echo 'make lint     clang-format, clang-tidy, shellcheck and strict warnings'

build/lib/build.ninja:
	@scripts/need-packages $(LIB_PACKAGES)
	@meson setup build/lib --werror >/dev/null

# Line numbers are all that a sanitizer's report needs, and the rest of -g is slow to make.
build/check/build.ninja:
	@scripts/need-packages $(CHECK_PACKAGES)
	@meson setup build/check --werror -Dtests=true -Dc_args=-g1 >/dev/null

install: all
	@scripts/install

check: build/check/build.ninja
	@meson test -C build/check --no-suite soak --print-errorlogs

soak-engine: build/check/build.ninja
	@meson test -C build/check --suite soak --print-errorlogs

test: check test-interleavings test-seeded-faults test-abi test-outside test-deb test-fuzz \
	test-cross metal test-bench test-lab test-kvm compare test-cli test-run

# Labs and fuzzers run against the clock, so they get the CPUs first.
SOAK_FIRST := soak-storm soak-intel soak-handover soak-packages soak-selftests soak-kvm soak-lab \
	soak-run soak-migrations soak-overcommit soak-fuzz
SOAK_BESIDE := soak-engine soak-interleavings soak-seeded-faults coverage soak-cross soak-metal

soak:
	@scripts/soak '$(SOAK_FIRST)' '$(SOAK_BESIDE)'

lint: lint-engine lint-interleavings lint-lab lint-bench lint-kvm-tests lint-storm lint-metal \
	lint-fuzz

lint-engine: all build/check/build.ninja
	@scripts/need-packages $(LINT_PACKAGES)
	@ninja -C build/check build.ninja >/dev/null # Brings the list of files up to date.
	@scripts/lint build/check $(LAB_CFLAGS)

clean:
	rm -rf build

include mk/common.mk
include mk/lab.mk mk/cross.mk mk/bench.mk mk/kvm-tests.mk mk/cli.mk mk/metal.mk mk/fuzz.mk \
	mk/interleavings.mk mk/outside.mk mk/seeded.mk mk/coverage.mk mk/packages.mk mk/storm.mk mk/intel.mk
