/* SPDX-License-Identifier: MIT */
#include "guest.h"

#include <stdlib.h>

#include "fail.h"
#include "random.h"
#include "shim/memory.h"
#include "shim/task.h"

/* For the vCPUs' caches and the sides' handles. */
#define SPARE_PAGES 512

struct guest guest_create(const struct side *side, uint64_t pages, enum leaf_size smallest,
			  bool rehearsal)
{
	uint64_t lowest_tables = pages / pages_in(smallest) / 512;

	/* An eighth more holds the upper levels, and headers of up to 500 bytes. */
	arena_reset(lowest_tables + lowest_tables / 8 + SPARE_PAGES);
	this_task.need_resched = rehearsal;
	return (struct guest){ side, side->create(pages, rehearsal), pages, rehearsal, NULL };
}

void guest_destroy(struct guest *guest)
{
	struct memory_use left;

	guest->side->destroy(guest->vm);
	rcu_barrier();
	free(guest->data);

	left = arena_use();
	if (left.pages || left.object_bytes)
		fail("leaked %zu pages and %zu bytes of objects", left.pages, left.object_bytes);
	if (this_task.accounted_tables)
		fail("left %ld tables charged to the host", this_task.accounted_tables);
}

void guest_make_resident(struct guest *guest)
{
	guest->side->destroy(guest->vm);
	rcu_barrier();
	guest->vm = guest->side->create_resident(guest->pages);
}

void guest_fault_in(struct guest *guest, enum leaf_size size)
{
	guest->side->fault(guest->vm, 0, 0, guest->pages, size);
}

void guest_fault_in_small(struct guest *guest)
{
	guest_fault_in(guest, LEAF_4K);
}

void guest_fault_in_and_split(struct guest *guest)
{
	guest_fault_in(guest, LEAF_2M);
	guest->side->split(guest->vm);
}

void guest_choose_pages(const struct guest *guest, uint64_t *bitmap, unsigned int percent)
{
	struct random random = RANDOM_START;

	for (uint64_t page = 0; page < guest->pages; page++)
		bitmap[page / 64] |= (uint64_t)(random_below(&random, 100) < percent) << page % 64;
}
