# SPDX-License-Identifier: MIT
# kvm-intel under Bochs: see docs/lab.md. Needs mk/lab.mk and mk/kvm-tests.mk.

INTEL_PACKAGES := bochs bochs-term bochsbios vgabios isolinux syslinux-common genisoimage

.PHONY: lab-intel soak-intel

lab-intel: lab
	@scripts/need-packages $(INTEL_PACKAGES)

# Bochs uses one core, so two labs run side by side. The second's output follows the first's.
soak-intel: lab-intel selftests $(KVM_TESTS)
	@scripts/build-selftests lab/intel/selftests.cases
	@lab/intel/run $(KVM) no-ad-bits >build/lab/intel.log 2>&1 & \
	lab/intel/run $(KVM) pml no-pml; first=$$?; \
	wait $$!; second=$$?; cat build/lab/intel.log; [ $$first = 0 ] && [ $$second = 0 ]
