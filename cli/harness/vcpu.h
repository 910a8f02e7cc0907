/* SPDX-License-Identifier: MIT */
/* Calling routines, written as guest.h says, on a vCPU. */
#ifndef HARNESS_VCPU_H
#define HARNESS_VCPU_H

#include <linux/kvm.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GUEST_ARGUMENTS 5

/* A vCPU's one device: every address without a slot. A read returns what was last written. */
struct mmio_device {
	uint64_t value;
	uint64_t last_gpa;
	unsigned int accesses;
	/* Unless this is set, an access ends the process. */
	bool expected;
};

struct vcpu {
	struct vm *vm;
	unsigned int id;
	int fd;
	struct kvm_run *run;
	size_t run_size;
	struct stats *stats;
	struct mmio_device mmio;
	/* LOG_RING */
	struct kvm_dirty_gfn *ring;
	uint32_t ring_next;
	unsigned int ring_full_exits;
};

/* For vm.c. */
void vcpu_init(struct vcpu *vcpu, struct vm *vm, unsigned int id);
void vcpu_close(struct vcpu *vcpu);

/* Runs a routine to its end, and returns its result. */
#define vcpu_call(vcpu, routine, ...)                                                              \
	vcpu_call_at(vcpu, guest_address(routine), (uint64_t[GUEST_ARGUMENTS]){ __VA_ARGS__ })

/* The same for a routine that the host may stop. Returns 0, or the errno of KVM_RUN. */
#define vcpu_try_call(vcpu, routine, ...)                                                          \
	vcpu_try_call_at(vcpu, guest_address(routine), (uint64_t[GUEST_ARGUMENTS]){ __VA_ARGS__ })

/* Where a routine lies in the guest. */
#define guest_address(routine) guest_address_of((uintptr_t)(routine))

uint64_t guest_address_of(uintptr_t routine);
uint64_t vcpu_call_at(struct vcpu *vcpu, uint64_t address, const uint64_t *arguments);
int vcpu_try_call_at(struct vcpu *vcpu, uint64_t address, const uint64_t *arguments);

#endif
