/* SPDX-License-Identifier: MIT */
/* What a flush drops, and whom it waits for. */
#include "guest.h"
#include "waiter.h"

static void a_flush_drops_its_range_and_no_more(void)
{
	start_guest((struct slat_posix_config){ 0 });
	for (uint64_t page = 0; page < 3; page++)
		write_word(page * span(0), page);
	invalidate(span(0));

	assert_int_equal(read_word(0) + read_word(2 * span(0)), 2);
	assert_int_equal(vcpu_stats().tlb_hits, 2);
	assert_int_equal(vcpu_stats().shootdowns, 1);
	assert_int_equal(read_word(span(0)), 1);
	assert_int_equal(vcpu_stats().read_faults, 1);
	stop_guest();
}

/* The first flush is the one that matters, and the first to be overwritten. */
static void an_idle_vcpu_misses_no_flush(void)
{
	const uint64_t most_behind = 40;

	start_guest((struct slat_posix_config){ 0 });
	for (uint64_t behind = 0; behind < most_behind; behind++) {
		read_word(0);
		invalidate(0);
		for (uint64_t i = 0; i < behind; i++) {
			assert_ok(slat_vm_fault(guest.agent, SLAT_GPA(span(0)), SLAT_READ));
			invalidate(span(0));
		}
	}
	assert_int_equal(vcpu_stats().read_faults, most_behind);
	stop_guest();
}

static void invalidate_first_page(void)
{
	invalidate(0);
}

static void a_flush_sleeps_until_the_access_ends(void)
{
	for (int fenced = 0; fenced < 2; fenced++) {
		struct waiter flusher;
		void *pointer;

		start_guest((struct slat_posix_config){ .flags = fenced ? SLAT_POSIX_NO_MEMBARRIER
									: 0 });
		assert_ok(slat_vcpu_pin(guest.vcpu, SLAT_GPA(0), SLAT_WRITE, &pointer));
		start_waiter(&flusher, invalidate_first_page);
		slat_vcpu_unpin(guest.vcpu);
		finish_waiter(&flusher);
		write_word(0, 1);
		assert_int_equal(vcpu_stats().write_faults, 2);
		stop_guest();
	}
}

static void write_first_page(void)
{
	write_word(0, 5);
}

static void a_vcpu_waits_out_an_invalidation_and_holds_no_flush_up(void)
{
	struct waiter vcpu;

	start_guest((struct slat_posix_config){ 0 });
	write_word(span(0), 1);
	assert_ok(slat_vm_invalidate_begin(guest.agent, hva_of(0), span(0)));
	start_waiter(&vcpu, write_first_page);
	invalidate(span(0));
	assert_int_equal(guest.ram[0], 0);
	assert_ok(slat_vm_invalidate_end(guest.agent, hva_of(0), span(0)));
	finish_waiter(&vcpu);
	assert_int_equal(guest.ram[0], 5);
	stop_guest();
}

static enum slat_result unmap_and_fault(void *context, struct slat_posix_thread *thread,
					struct slat_gpa gpa, unsigned int access)
{
	struct slat_agent *agent = slat_posix_agent(thread);

	(void)context;
	invalidate_range(agent, hva_of(0), RAM_PAGES * span(0));
	return slat_vm_fault(agent, gpa, access);
}

static void a_faulting_vcpu_may_flush_its_own_tlb(void)
{
	const struct slat_vcpu_config config = { .size = sizeof(config),
						 .handle_fault = unmap_and_fault };

	start_guest((struct slat_posix_config){ 0 });
	slat_vcpu_destroy(guest.vcpu);
	assert_ok(slat_vcpu_create(guest.posix, &config, &guest.vcpu));
	for (uint64_t i = 0; i < 6; i++)
		write_word(i % 2 * span(0), i);
	assert_int_equal(vcpu_stats().write_faults, 6);
	stop_guest();
}

static void drain_pml(void)
{
	slat_posix_drain_pml(guest.thread);
}

/* Its page may be dirty already, and yet in no buffer. */
static void draining_pml_sleeps_until_the_access_ends(void)
{
	struct waiter drainer;
	void *pointer;

	start_guest((struct slat_posix_config){ .flags = SLAT_POSIX_PML });
	assert_ok(slat_vcpu_pin(guest.vcpu, SLAT_GPA(0), SLAT_WRITE, &pointer));
	start_waiter(&drainer, drain_pml);
	slat_vcpu_unpin(guest.vcpu);
	finish_waiter(&drainer);
	stop_guest();
}

const struct host_test shootdown_tests[] = {
	ON_EACH_FORMAT(a_flush_drops_its_range_and_no_more),
	ONCE(an_idle_vcpu_misses_no_flush),
	ONCE(a_flush_sleeps_until_the_access_ends),
	ONCE(a_vcpu_waits_out_an_invalidation_and_holds_no_flush_up),
	ONCE(a_faulting_vcpu_may_flush_its_own_tlb),
	ONCE(draining_pml_sleeps_until_the_access_ends),
	END_OF_TESTS,
};
