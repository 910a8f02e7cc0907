# SPDX-License-Identifier: MIT
# slat's own tests of KVM, which run in the lab. Needs mk/lab.mk.

KVM_TESTS := build/tests/kvm/kvm-tests
KVM_TEST_SOURCES := $(wildcard tests/kvm/*.c tests/kvm/cases/*.c tests/kvm/support/*.c)
KVM_TEST_HEADERS := $(wildcard tests/kvm/*/*.h)
# The command's /dev/kvm harness, which is linted with the command.
KVM_HARNESS_SOURCES := cli/fail.c cli/host/clock.c $(wildcard cli/harness/*.c)
KVM_HARNESS_HEADERS := cli/fail.h cli/host/clock.h $(wildcard cli/harness/*.h)
KVM_TEST_OBJECTS := $(patsubst %.c,build/tests/kvm/objects/%.o,$(KVM_TEST_SOURCES) \
	$(KVM_HARNESS_SOURCES))
KVM_TEST_CFLAGS := -std=gnu11 -D_GNU_SOURCE -Itests/kvm -Icli -O2 -Wall -Wextra -Wconversion -Werror

WORKLOADS := build/tests/kvm/workloads
WORKLOAD_SOURCES := $(wildcard tests/kvm/compare/*.c)
WORKLOAD_OBJECTS := $(patsubst %.c,build/tests/kvm/objects/%.o,$(WORKLOAD_SOURCES) \
	$(wildcard tests/kvm/support/*.c) $(KVM_HARNESS_SOURCES))

.PHONY: compare test-kvm soak-kvm soak-overcommit lint-kvm-tests

# Their code is copied into a guest that has no libc, no thread-local storage and no SSE.
$(filter %routines.o,$(KVM_TEST_OBJECTS)): KVM_TEST_CFLAGS += -ffreestanding \
	-mgeneral-regs-only -fno-stack-protector -fno-jump-tables -fomit-frame-pointer

$(sort $(KVM_TEST_OBJECTS) $(WORKLOAD_OBJECTS)): build/tests/kvm/objects/%.o: %.c \
		$(KVM_TEST_HEADERS) $(KVM_HARNESS_HEADERS) mk/kvm-tests.mk | lab-packages
	@mkdir -p $(@D)
	@gcc $(KVM_TEST_CFLAGS) -c -o $@ $<

$(KVM_TESTS): $(KVM_TEST_OBJECTS)
$(WORKLOADS): $(WORKLOAD_OBJECTS)
$(KVM_TESTS) $(WORKLOADS):
	@gcc -static -pthread -s -o $@ $^

test-kvm: lab $(KVM_TESTS)
	tests/kvm/run --kvm $(KVM)

compare: lab-base kvm $(WORKLOADS)
	@tests/kvm/compare/test-judge
	@tests/kvm/compare/run

soak-kvm: lab lab-debug $(KVM_TESTS)
	tests/kvm/platforms
	tests/kvm/run --kvm $(KVM) --kernel debug --race-seconds 10 --timeout 3600

soak-overcommit: soak-memcached selftests
	lab/selftests/run lab/selftests/overcommit.cases --kvm $(KVM) --module zram --timeout 7200

lint-kvm-tests:
	@scripts/need-packages $(COMPILER_PACKAGES) clang-tidy
	@$(call tidy,$(KVM_TEST_SOURCES) $(WORKLOAD_SOURCES),$(KVM_TEST_CFLAGS))
