/* SPDX-License-Identifier: MIT */
/* When the POSIX and block hosts let a fault map its neighbours. */
#include <slat/swap.h>

#include "block_guest.h"
#include "guest.h"

#define PAGES 16U

/* Writes each page's number to it, and returns the faults. */
static uint64_t sweep(void)
{
	const uint64_t before = vcpu_stats().write_faults;

	for (uint64_t page = 0; page < PAGES; page++) {
		write_word(page * span(0), page);
		assert_int_equal(*(uint64_t *)(guest.ram + page * span(0)), page);
	}
	return vcpu_stats().write_faults - before;
}

static uint64_t mapped_ahead(void)
{
	return vm_stats(slat_posix_vm(guest.posix)).mapped_ahead;
}

static uint64_t faults_of_a_sweep(void)
{
	return guesses_freely() ? 1 : maps_ahead() ? 3 : PAGES;
}

static void plain_memory_is_mapped_ahead(void)
{
	struct slat_vm_stats stats;

	start_guest((struct slat_posix_config){ 0 });
	assert_int_equal(sweep(), faults_of_a_sweep());
	stats = vm_stats(slat_posix_vm(guest.posix));
	assert_int_equal(stats.faults + stats.mapped_ahead, stats.counts.leaves[0]);
	stop_guest();
}

/* Enough for any format to map the next pages ahead. */
static void start_sweep(void)
{
	for (uint64_t page = 0; page < 3; page++)
		read_word(page * span(0));
}

static uint64_t flushes_to_invalidate(uint64_t gpa)
{
	const uint64_t before = vm_stats(slat_posix_vm(guest.posix)).flushes;

	invalidate(gpa);
	return vm_stats(slat_posix_vm(guest.posix)).flushes - before;
}

static void a_vcpus_use_of_a_neighbour_makes_its_zap_flush(void)
{
	start_guest((struct slat_posix_config){ 0 });
	start_sweep();
	assert_int_equal(flushes_to_invalidate(3 * span(0)), maps_ahead() && !guesses_freely());
	read_word(4 * span(0));
	assert_int_equal(flushes_to_invalidate(4 * span(0)), 1);
	stop_guest();
}

static enum slat_result accept_page(void *context, struct slat_hva address, unsigned int flags,
				    struct slat_host_page *page)
{
	(void)context, (void)address, (void)flags, (void)page;
	return SLAT_OK;
}

static enum slat_result pass_fault_on(void *context, struct slat_posix_thread *thread,
				      struct slat_gpa gpa, unsigned int access)
{
	(void)context;
	return slat_vm_fault(slat_posix_agent(thread), gpa, access);
}

/* Another than the one that sweeps. */
static struct slat_vcpu *add_vcpu_that_handles_faults(void)
{
	const struct slat_vcpu_config config = { .size = sizeof(config),
						 .handle_fault = pass_fault_on };
	struct slat_vcpu *vcpu;

	assert_ok(slat_vcpu_create(guest.posix, &config, &vcpu));
	return vcpu;
}

static void expect_a_fault_for_each_page(void)
{
	assert_int_equal(sweep(), PAGES);
	assert_int_equal(mapped_ahead(), 0);
}

static void the_flag_find_page_and_handle_fault_each_keep_every_fault(void)
{
	struct slat_vcpu *vcpu;

	start_guest((struct slat_posix_config){ .tree_flags = SLAT_TREE_NO_FAULT_AROUND });
	expect_a_fault_for_each_page();
	stop_guest();

	start_guest((struct slat_posix_config){ .find_page = accept_page });
	expect_a_fault_for_each_page();
	stop_guest();

	start_guest((struct slat_posix_config){ 0 });
	vcpu = add_vcpu_that_handles_faults();
	expect_a_fault_for_each_page();
	slat_vcpu_destroy(vcpu);
	stop_guest();
}

/* Page 5 is not there, and page 7 is not writable. */
static void amend_run(void *calls, struct slat_hva start, struct slat_page_run *run)
{
	const unsigned int last = 63 - __builtin_clzll(run->wanted);
	const uint64_t first = (start.value - hva_of(0).value) / span(0);

	++*(size_t *)calls;
	assert_int_equal(run->resident & run->writable, run->wanted);
	assert_int_equal(run->hpa[last].value, start.value + last * span(0));
	run->resident &= ~(BIT(5) >> first);
	run->writable &= ~(BIT(7) >> first);
}

static void the_embedder_amends_runs(void)
{
	size_t calls = 0;
	struct slat_vcpu *vcpu;

	start_guest((struct slat_posix_config){
		.context = &calls, .find_page = accept_page, .find_resident_pages = amend_run });
	vcpu = add_vcpu_that_handles_faults();
	start_sweep();
	assert_int_not_equal(calls, 0);
	for (uint64_t page = 3; page < 9; page++) {
		struct slat_translation leaf;

		slat_posix_enter(guest.thread, SLAT_LOCKLESS);
		assert_result(slat_lookup(slat_vm_tree(slat_posix_vm(guest.posix)),
					  SLAT_GPA(page * span(0)), &leaf),
			      maps_ahead() && page != 5 && page != 7 ? SLAT_OK : SLAT_NOT_MAPPED);
		slat_posix_leave(guest.thread);
	}
	slat_vcpu_destroy(vcpu);
	stop_guest();
}

static void a_swap_keeps_every_fault(void)
{
	const struct slat_swap_config config = { .size = sizeof(config),
						 .directory = ".",
						 .flags = SLAT_SWAP_CACHED };
	size_t calls = 0;
	struct slat_swap *swap;

	start_guest(
		(struct slat_posix_config){ .context = &calls, .find_resident_pages = amend_run });
	assert_ok(slat_swap_create(&config, &swap));
	assert_ok(slat_swap_join(swap, guest.posix, NULL));
	expect_a_fault_for_each_page();
	assert_int_equal(calls, 0);
	assert_ok(slat_swap_leave(guest.posix));
	assert_ok(slat_swap_destroy(swap));
	stop_guest();
}

static void describe_block_run(void *cpu_seen, size_t cpu, struct slat_hva start,
			       struct slat_page_run *run)
{
	*(size_t *)cpu_seen = cpu;
	run->resident = run->writable = run->wanted;
	for (unsigned int i = 0; i < SLAT_RUN_PAGES; i++)
		run->hpa[i] = SLAT_HPA(RAM_HPA + start.value + i * span(0));
}

/* The slot is too small for a huge leaf, and the host's pages are aligned otherwise. */
static uint64_t pages_mapped_on_a_block(struct slat_block_config config)
{
	const struct block_guest block = start_block_guest(&config);
	struct slat_agent *agent = slat_block_agent(block.block, 1);
	int64_t leaves;

	add_slot(agent, SLAT_RANGE(0, 8 * span(0)), span(0), 0);
	for (uint64_t page = 0; page < 3; page++)
		assert_ok(slat_vm_fault(agent, SLAT_GPA(page * span(0)), SLAT_WRITE));
	leaves = vm_stats(slat_block_vm(block.block)).counts.leaves[0];
	stop_block_guest(block);
	return (uint64_t)leaves;
}

static void a_block_maps_ahead_if_it_has_the_callback(void)
{
	struct slat_block_config config = planned_config(&SLAT_RANGE(0, 8 * span(0)), 1, 2);
	size_t cpu_seen = 0;

	assert_int_equal(pages_mapped_on_a_block(config), 3);
	config.context = &cpu_seen;
	config.find_resident_pages = describe_block_run;
	assert_int_equal(pages_mapped_on_a_block(config), maps_ahead() ? 8 : 3);
	assert_int_equal(cpu_seen, 1);
}

const struct host_test ahead_tests[] = {
	ON_EACH_FORMAT(plain_memory_is_mapped_ahead),
	ON_EACH_FORMAT(a_vcpus_use_of_a_neighbour_makes_its_zap_flush),
	ONCE(the_flag_find_page_and_handle_fault_each_keep_every_fault),
	ON_EACH_FORMAT(the_embedder_amends_runs),
	ONCE(a_swap_keeps_every_fault),
	ON_EACH_FORMAT(a_block_maps_ahead_if_it_has_the_callback),
	END_OF_TESTS,
};
