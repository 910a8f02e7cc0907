/* SPDX-License-Identifier: MIT */
/* The dirty log, by write-protection, by scanning dirty bits and by PML; and the merge after it. */
#include "memory.h"
#include "steps/steps.h"

/* More than a PML buffer holds. */
#define MANY_PAGES 1200U
#define BUSY_ROUNDS 2U

static uint64_t bitmap[RAM_BYTES / (4 * KIB) / 64];

static void start_log(const struct ram *ram, unsigned int split_flags)
{
	must(slat_log_start(vm_agent(0), ram->slot, ram->log_flags | split_flags));
}

/* One round of a migration, which would go on to copy the pages. They must be those of @written. */
static void take_log(const struct ram *ram, struct words written)
{
	const size_t words = slat_log_words(ram->slot);

	if (ram->log_flags & SLAT_LOG_DIRTY_BITS)
		vm.machine.collect_pml();
	must(slat_log_fetch(vm_agent(0), ram->slot, 0, words, bitmap));
	must(slat_log_clear(vm_agent(0), ram->slot, 0, words, bitmap));
	expect_pages("the dirty log", bitmap, words * 64, written);
}

/* The log starts while CPU 1 can write to a huge page. */
void start_a_log(const struct ram *ram)
{
	struct words words = spread_over(ram);
	struct words even = every_other(words, 0);

	cache_on_cpu_1(&words);
	start_log(ram, 0);

	guest_write(1, &even);
	expect_faults(guest_read(1, every_other(words, 1)), 0);
	take_log(ram, even);
	expect_level(words, 0);
	expect_in_host_memory(even);
}

/* The log is cleared while CPU 1 can write to the base pages in it. */
void clear_a_log(const struct ram *ram)
{
	const uint64_t faults_for_a_page = ram->log_flags ? 0 : 1;
	struct words words = spread_over(ram);
	struct words many = first_pages(MANY_PAGES);

	start_log(ram, 0);
	cache_on_cpu_1(&words);
	take_log(ram, words);

	for (size_t cpu = CPUS; cpu--;) {
		struct words half = every_other(words, cpu);
		const uint64_t faults = guest_write(cpu, &half);

		take_log(ram, half);
		expect_faults(faults, half.count * faults_for_a_page);
	}

	guest_write(1, &many);
	take_log(ram, many);
	expect_faults(guest_read(0, many), 0);
	take_log(ram, first_pages(0));
}

void merge_after_logging(const struct ram *ram)
{
	struct words words = spread_over(ram);

	guest_write(0, &words);
	start_log(ram, SLAT_LOG_SPLIT_EAGERLY);
	expect_level(words, 0);
	expect_faults(guest_read(1, words), 0);
	cache_on_cpu_1(&words);

	/* The huge page comes back in place: mapped and writable. */
	must(slat_log_stop(vm_agent(0), ram->slot));
	expect_level(words, 1);
	expect_faults(guest_read(0, words), 0);
	expect_faults(guest_write(0, &words), 0);
	expect_faults(guest_read(1, words), 0);
}

/* The sweep that is under way may have begun earlier, so this waits for the next one too. */
static void wait_for_a_sweep(void)
{
	const uint64_t stamp = vcpu_stamp(1);

	wait_until(vcpu_stamp(1) >= stamp + 2);
}

static void log_age_and_merge(struct ram ram, unsigned int log_flags, struct words words)
{
	static const unsigned int splits[] = { 0, SLAT_LOG_SPLIT_EAGERLY };
	struct slat_aging aging = { 0 };

	ram.log_flags = log_flags;
	for (size_t i = 0; i < 2; i++) {
		start_log(&ram, splits[i]);
		wait_for_a_sweep();
		take_log(&ram, words);
		must(slat_vm_age(vm_agent(0), vm.ram, SLAT_AGE_FLUSH, &aging));
		wait_for_a_sweep();
		take_log(&ram, words);
		must(slat_log_stop(vm_agent(0), ram.slot));
	}
}

/* CPU 1 never stops writing, while its huge page is split, logged, aged and merged. */
void work_beside_a_busy_guest(const struct ram *ram)
{
	struct words words = spread_over(ram);

	guest_write(1, &words);
	vcpu_order(1, CHURN, words);
	for (unsigned int round = 0; round < BUSY_ROUNDS; round++) {
		log_age_and_merge(*ram, 0, words);
		if (hardware_sets_dirty())
			log_age_and_merge(*ram, SLAT_LOG_SCAN, words);
		if (vm.machine.collect_pml)
			log_age_and_merge(*ram, SLAT_LOG_DIRTY_BITS, words);
	}
	vcpu_finish(1);

	words.stamp = vcpu_stamp(1);
	expect_in_host_memory(words);
	expect_level(words, 1);
}
