# SPDX-License-Identifier: MIT
# In the lab: the slat command on real KVM, and the POSIX host on real nodes. Their other tests are
# in 'make check'. Needs mk/lab.mk.

.PHONY: test-cli

test-cli: all lab-base kvm build/check/build.ninja
	@scripts/need-packages jq
	@ninja -C build/check tests/hosts/placement tests/cli/known-vms >/dev/null
	tests/cli/run-in-lab
	tests/cli/overcommit-in-lab
	tests/hosts/placement-in-lab
