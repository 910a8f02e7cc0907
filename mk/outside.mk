# SPDX-License-Identifier: MIT
# The library as others get it: installed, as a subproject or as a pair of files; and its ABI.

OUTSIDE_PACKAGES := $(CHECK_PACKAGES) g++ clang git gcc-aarch64-linux-gnu
OUTSIDE_TESTS := subproject amalgamation installed headers reference

.PHONY: amalgamation test-outside test-abi abi-baseline

amalgamation:
	@scripts/amalgamate build/amalgamation
	@echo 'build/amalgamation has slat.c and slat.h'

test-outside: all amalgamation
	@scripts/need-packages $(OUTSIDE_PACKAGES)
	@printf 'tests/outside/%s\n' $(OUTSIDE_TESTS) | xargs -L 1 -P "$$(nproc)" bash

test-abi: all
	@scripts/need-packages abigail-tools
	@tests/abi/run
	@tests/abi/seeded

abi-baseline: all
	@scripts/need-packages abigail-tools
	@tests/abi/run --renew
