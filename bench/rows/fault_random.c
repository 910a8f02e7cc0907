/* SPDX-License-Identifier: MIT */
/* One vCPU writes to every page of an empty guest, in random order and one at a time. */
#include "fail.h"
#include "random.h"
#include "rows/row.h"

static void prepare(struct guest *guest)
{
	uint32_t *order = allocate_or_fail(guest->pages, sizeof(*order));
	struct random random = RANDOM_START;

	for (uint32_t page = 0; page < guest->pages; page++) {
		uint64_t place = random_below(&random, page + 1UL);

		order[page] = order[place];
		order[place] = page;
	}
	guest->data = order;
}

static void run(struct guest *guest)
{
	guest->side->fault_in_order(guest->vm, guest->data);
}

const struct row fault_random_row = {
	.name = "fault_random",
	.library_floor = 1.2,
	.module_floor = 1,
	.is_slow = true,
	.prepare = prepare,
	.run = run,
	.check = check_faulted_in,
};
