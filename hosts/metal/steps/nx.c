/* SPDX-License-Identifier: MIT */
/* The NX huge page rule: a fetch splits a huge page, and recovery makes it whole again. */
#include "memory.h"
#include "runtime/string.h"
#include "steps/steps.h"

/* Puts a function into the first huge page, clear of the words that spread_over() picks. */
static struct words load_code(void)
{
	const struct words code = { .gpa = vm.ram.start.value + page_bytes(0), .count = 1 };

	memcpy(memory_at(host_address(code.gpa)), arch_increment,
	       (uintptr_t)arch_increment_end - (uintptr_t)arch_increment);
	return code;
}

static uint64_t guest_call(size_t cpu, struct words code)
{
	vcpu_order(cpu, CALL, code);
	return vcpu_finish(cpu);
}

void split_for_a_fetch(const struct ram *ram)
{
	const struct words code = load_code();
	struct words data = spread_over(ram);

	cache_on_cpu_1(&data);
	expect_level(data, 1);

	expect_faults(guest_call(0, code), 1);
	expect_level(code, 0);
	expect_level(data, 0);

	/* The rest of the huge page stayed mapped. */
	expect_faults(guest_read(1, data), 0);
	expect_faults(guest_write(0, &data), 0);
	expect_faults(guest_call(1, code), 0);
}

void recover_a_huge_page(const struct ram *ram)
{
	const struct words code = load_code();
	struct words data = spread_over(ram);
	struct slat_recovery recovery;

	guest_write(1, &data);
	expect_faults(guest_call(1, code), 1);

	must(slat_vm_recover(vm_agent(0), 1, SLAT_RECOVER_NO_BACKOFF, &recovery));
	require(recovery.merged == 1, "recovery merged %lu tables, not 1", recovery.merged);
	expect_level(data, 1);
	expect_faults(guest_read(0, data), 0);

	require(guest_call(1, code) == 1, "CPU 1 ran code in a huge page");
	expect_level(code, 0);
}
