/* SPDX-License-Identifier: MIT */
/* Faults that compete for the room under a swap's limit. */
#include "hosts/waiter.h"
#include "swapped_guest.h"

static struct swapped_guest small, huge;
static struct waiter rival;
/* If set, runs once, at the first question to the VM after so much has been evicted. */
static void (*in_a_turn)(void);
static uint64_t after_evicting;

static void interrupt(void *context, struct slat_agent *agent, struct slat_hva start,
		      uint64_t bytes, unsigned int flags, struct slat_aging *aging)
{
	void (*then)(void) = in_a_turn;

	(void)context;
	if (then && swap_stats().evicted_bytes >= after_evicting) {
		in_a_turn = NULL;
		then();
	}
	assert_ok(slat_vm_age_host(agent, start, bytes, flags, aging));
}

static const struct slat_reclaim_vm_config interrupted = { .age = interrupt };

static void write_the_last_page(void)
{
	assert_ok(try_write_page(&small, small.pages - 1, 1));
}

static void start_the_rival(void)
{
	start_waiter(&rival, write_the_last_page);
}

/* Or a VM with small pages could starve one with huge pages for as long as it kept faulting. */
static void room_goes_to_the_fault_that_made_it(void)
{
	const uint64_t huge_bytes = 2 << 20, limit = huge_bytes + span(0);

	start_swap(limit, SLAT_SWAP_CACHED);
	start_swapped_guest(&small, limit / span(0) + 1, span(0), interrupted);
	start_swapped_guest(&huge, 1, huge_bytes, (struct slat_reclaim_vm_config){ 0 });
	for (size_t page = 0; page < small.pages - 1; page++)
		assert_ok(try_write_page(&small, page, 1));

	after_evicting = 1;
	in_a_turn = start_the_rival;
	write_pages(&huge, 2);
	assert_null(in_a_turn);
	finish_waiter(&rival);
	check_pages(&huge, 2);
	check_pages(&small, 1);
	stop_swapped_guest(&huge);
	stop_swapped_guest(&small);
	stop_swap();
}

static void overtake_the_rival(void)
{
	start_the_rival();
	assert_ok(slat_swap_set_limit(swap, 2 * span(0)));
	assert_ok(slat_swap_pin(small.posix, small.ram, 2 * span(0)));
}

/* When its turn comes nothing can be evicted, but nothing needs to be. */
static void a_fault_needs_no_room_for_a_page_that_came_while_it_waited(void)
{
	start_swap(span(0), SLAT_SWAP_CACHED);
	start_swapped_guest(&small, 2, span(0), interrupted);
	assert_ok(try_write_page(&small, 0, 1));

	after_evicting = 0;
	in_a_turn = overtake_the_rival;
	assert_ok(slat_swap_age(swap, 0));
	assert_null(in_a_turn);
	finish_waiter(&rival);
	assert_ok(slat_swap_unpin(small.posix, small.ram, 2 * span(0)));
	check_pages(&small, 1);
	assert_int_equal(swap_stats().evicted_bytes, 0);
	stop_swapped_guest(&small);
	stop_swap();
}

const struct host_test swap_room[] = {
	ONCE(room_goes_to_the_fault_that_made_it),
	ONCE(a_fault_needs_no_room_for_a_page_that_came_while_it_waited),
	END_OF_TESTS,
};
