# SPDX-License-Identifier: MIT
# The storm: see CONTRIBUTING.md. Needs mk/lab.mk and mk/kvm-tests.mk.

STORM_SOURCES := $(wildcard lab/storm/*.c)
STORM_SUPPORT := $(filter-out %/tests/kvm/main.o build/tests/kvm/objects/tests/kvm/cases/%, \
	$(KVM_TEST_OBJECTS))

.PHONY: soak-storm lint-storm

build/lab/storm: $(STORM_SOURCES) $(wildcard lab/storm/*.h) $(STORM_SUPPORT)
	@mkdir -p $(@D)
	@gcc $(KVM_TEST_CFLAGS) -static -pthread -s -o $@ $(STORM_SOURCES) $(STORM_SUPPORT)

# STORM='--seconds 3600 --seed 2' passes options.
soak-storm: lab-debug build/lab/storm build/lab/small-guest
	lab/storm/run --kvm $(KVM) $(STORM)

lint-storm:
	@scripts/need-packages $(COMPILER_PACKAGES) clang-tidy
	@$(call tidy,$(STORM_SOURCES),$(KVM_TEST_CFLAGS))
