// SPDX-License-Identifier: MIT
#include "vcpu.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "dirty_log.h"
#include "fail.h"
#include "guest.h"
#include "stats.h"
#include "vm.h"

#define MAX_CPUID_ENTRIES 256

#define CR0_PE (1UL << 0)
#define CR0_NE (1UL << 5)
#define CR0_WP (1UL << 16)
#define CR0_PG (1UL << 31)
#define CR4_PAE (1UL << 5)
#define EFER_LME (1UL << 8)
#define EFER_LMA (1UL << 10)
#define EFER_NXE (1UL << 11)
#define RFLAGS_FIXED (1UL << 1)
#define SEGMENT_CODE 11
#define SEGMENT_DATA 3

static void offer_all_features(const struct vcpu *vcpu)
{
	struct kvm_cpuid2 *cpuid =
		must_calloc(1, sizeof(*cpuid) + MAX_CPUID_ENTRIES * sizeof(cpuid->entries[0]));

	cpuid->nent = MAX_CPUID_ENTRIES;
	must_ioctl(vcpu->vm->kvm_fd, KVM_GET_SUPPORTED_CPUID, cpuid);
	must_ioctl(vcpu->fd, KVM_SET_CPUID2, cpuid);
	free(cpuid);
}

/* No routine loads a segment, so there is no descriptor table. */
static void enter_long_mode(const struct vcpu *vcpu)
{
	struct kvm_segment flat = { .limit = UINT32_MAX, .present = 1, .s = 1, .g = 1 };
	struct kvm_sregs sregs;

	must_ioctl(vcpu->fd, KVM_GET_SREGS, &sregs);
	sregs.cs = flat;
	sregs.cs.selector = 8;
	sregs.cs.type = SEGMENT_CODE;
	sregs.cs.l = 1;
	sregs.ss = flat;
	sregs.ss.selector = 16;
	sregs.ss.type = SEGMENT_DATA;
	sregs.ss.db = 1;
	sregs.ds = sregs.es = sregs.fs = sregs.gs = sregs.ss;
	sregs.idt.limit = 0;
	sregs.cr0 = CR0_PE | CR0_NE | CR0_WP | CR0_PG;
	sregs.cr3 = SYSTEM_PML4_GPA;
	sregs.cr4 = CR4_PAE;
	sregs.efer = EFER_LME | EFER_LMA | EFER_NXE;
	must_ioctl(vcpu->fd, KVM_SET_SREGS, &sregs);
}

static void *map_from_vcpu(const struct vcpu *vcpu, size_t size, size_t page)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, vcpu->fd,
			    (off_t)(page * SIZE_4K));

	if (memory == MAP_FAILED)
		fail("cannot map page %zu of a vCPU: %m", page);
	return memory;
}

void vcpu_init(struct vcpu *vcpu, struct vm *vm, unsigned int id)
{
	*vcpu = (struct vcpu){ .vm = vm, .id = id };
	vcpu->fd = must_ioctl(vm->fd, KVM_CREATE_VCPU, (unsigned long)id);
	vcpu->stats = stats_open(vcpu->fd);
	vcpu->run_size = (size_t)must_ioctl(vm->kvm_fd, KVM_GET_VCPU_MMAP_SIZE, 0);
	vcpu->run = map_from_vcpu(vcpu, vcpu->run_size, 0);
	if (vm->log_mode == LOG_RING)
		vcpu->ring = map_from_vcpu(vcpu, LOG_RING_BYTES, KVM_DIRTY_LOG_PAGE_OFFSET);
	offer_all_features(vcpu);
	enter_long_mode(vcpu);
}

void vcpu_close(struct vcpu *vcpu)
{
	if (vcpu->ring)
		must(munmap(vcpu->ring, LOG_RING_BYTES));
	must(munmap(vcpu->run, vcpu->run_size));
	stats_close(vcpu->stats);
	close(vcpu->fd);
}

static struct kvm_regs read_registers(const struct vcpu *vcpu)
{
	struct kvm_regs registers;

	must_ioctl(vcpu->fd, KVM_GET_REGS, &registers);
	return registers;
}

static void serve_mmio(struct vcpu *vcpu)
{
	struct mmio_device *device = &vcpu->mmio;
	struct kvm_run *run = vcpu->run;

	if (!device->expected)
		fail("vCPU %u: unexpected MMIO at %#llx", vcpu->id, run->mmio.phys_addr);
	device->accesses++;
	device->last_gpa = run->mmio.phys_addr;
	if (run->mmio.is_write)
		memcpy(&device->value, run->mmio.data, run->mmio.len);
	else
		memcpy(run->mmio.data, &device->value, run->mmio.len);
}

static int run_until_halt(struct vcpu *vcpu)
{
	for (;;) {
		if (ioctl(vcpu->fd, KVM_RUN, 0) < 0) {
			if (errno == EINTR)
				continue;
			return errno;
		}
		switch (vcpu->run->exit_reason) {
		case KVM_EXIT_HLT:
			return 0;
		case KVM_EXIT_MMIO:
			serve_mmio(vcpu);
			break;
		case KVM_EXIT_DIRTY_RING_FULL:
			vcpu->ring_full_exits++;
			log_harvest_rings(vcpu->vm);
			break;
		default:
			fail("vCPU %u: unexpected exit %u at %#llx", vcpu->id,
			     vcpu->run->exit_reason, read_registers(vcpu).rip);
		}
	}
}

uint64_t guest_address_of(uintptr_t routine)
{
	return SYSTEM_CODE_GPA + (routine - (uintptr_t)__start_guest_text);
}

int vcpu_try_call_at(struct vcpu *vcpu, uint64_t address, const uint64_t *arguments)
{
	struct kvm_regs registers = {
		.rip = guest_address(guest_entry),
		.rax = address,
		.rsp = SYSTEM_STACKS_GPA + (vcpu->id + 1) * SIZE_4K,
		.rflags = RFLAGS_FIXED,
		.rdi = arguments[0],
		.rsi = arguments[1],
		.rdx = arguments[2],
		.rcx = arguments[3],
		.r8 = arguments[4],
	};

	must_ioctl(vcpu->fd, KVM_SET_REGS, &registers);
	return run_until_halt(vcpu);
}

uint64_t vcpu_call_at(struct vcpu *vcpu, uint64_t address, const uint64_t *arguments)
{
	int error = vcpu_try_call_at(vcpu, address, arguments);

	if (error)
		fail("vCPU %u: KVM_RUN: %s", vcpu->id, strerror(error));
	return read_registers(vcpu).rax;
}
