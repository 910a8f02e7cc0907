/* SPDX-License-Identifier: MIT */
/* Aging, by accessed bits or by faults. */
#include "steps/steps.h"

static void expect_young(struct words all, struct words young)
{
	uint64_t bitmap;
	struct slat_aging aging = { .young = &bitmap };

	must(slat_vm_age(vm_agent(0), SLAT_RANGE(all.gpa, all.count * all.stride), SLAT_AGE_FLUSH,
			 &aging));
	expect_pages("the set of young pages", &bitmap, all.count, young);
}

void age_without_the_lock(const struct ram *ram)
{
	struct words words = spread_over(ram);
	struct words odd = every_other(words, 1);
	const uint64_t faults_for_a_page = hardware_sets_accessed() ? 0 : 1;
	uint64_t faults;

	cache_on_cpu_1(&words);

	/* If aging needed the lock, or a fault on an old page did, this would never end. */
	slat_block_enter(vm.block, BYSTANDER, SLAT_EXCLUSIVE);
	expect_young(words, words);

	faults = guest_read(1, every_other(words, 0));
	expect_young(words, every_other(words, 0));
	expect_faults(faults, words.count / 2 * faults_for_a_page);

	expect_faults(guest_write(0, &odd), odd.count * faults_for_a_page);
	expect_young(words, odd);
	expect_young(words, first_pages(0));
	slat_block_leave(vm.block, BYSTANDER);
}
