/* SPDX-License-Identifier: MIT */
/* Demand faults: one maps a whole host page, for both CPUs. */
#include "steps/steps.h"

void fault_on_demand(const struct ram *ram)
{
	struct words words = spread_over(ram);

	expect_faults(guest_write(0, &words), ram->level ? 1 : words.count);
	expect_level(words, ram->level);
	expect_in_host_memory(words);

	expect_faults(guest_read(1, words), 0);
	expect_faults(guest_write(1, &words), 0);
	expect_faults(guest_read(0, words), 0);
	expect_in_host_memory(words);
}
