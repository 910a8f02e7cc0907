/* SPDX-License-Identifier: MIT */
/* The POSIX host's lock, grace periods, tables and look-ups. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <numa.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "../../hosts/posix/machine.h"
#include "../../hosts/posix/tables.h"
#include "guest.h"
#include "waiter.h"

static void bad_configurations_are_refused(void)
{
	const size_t size = sizeof(struct slat_posix_config);
	const struct {
		struct slat_posix_config config;
		enum slat_result result;
	} cases[] = {
		{ { .size = 0 }, SLAT_BAD_STRUCT_SIZE },
		{ { .size = size, .flags = 8 }, SLAT_BAD_FLAGS },
		{ { .size = size, .tree_flags = 1U << 31 }, SLAT_BAD_FLAGS },
		{ { .size = size, .leaf_sizes = 4 }, SLAT_BAD_LEVEL },
		{ { .size = size, .page_bytes = 2048 }, SLAT_MISALIGNED },
		{ { .size = size, .page_bytes = 3 << 20 }, SLAT_MISALIGNED },
	};
	struct slat_posix *posix = NULL;

	assert_result(slat_posix_create(NULL, &posix), SLAT_BAD_STRUCT_SIZE);
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_result(slat_posix_create(&cases[i].config, &posix), cases[i].result);
	assert_null(posix);
	assert_ok(slat_posix_destroy(NULL));
}

static void a_vm_outlives_its_threads_and_uses_them_again(void)
{
	struct slat_posix_thread *first, *second;

	start_guest((struct slat_posix_config){ 0 });
	assert_result(slat_posix_destroy(guest.posix), SLAT_IN_USE);
	assert_ok(slat_posix_attach(guest.posix, &first));
	slat_posix_detach(first);
	assert_ok(slat_posix_attach(guest.posix, &second));
	assert_ptr_equal(first, second);
	assert_ok(slat_vm_fault(slat_posix_agent(second), SLAT_GPA(0), SLAT_READ));
	slat_posix_detach(second);
	stop_guest();
}

struct seen {
	int node;
	uint64_t dirty_leaves;
};

/* Page 0 is backed by page 2. Page 1 is on its way, and page 3 is copy-on-write. */
static enum slat_result find_odd_pages(void *seen, struct slat_hva address, unsigned int flags,
				       struct slat_host_page *page)
{
	uint64_t number = (address.value - hva_of(0).value) / span(0);

	((struct seen *)seen)->node = page->node;
	if (number == 0)
		page->hpa.value += 2 * span(0);
	if (number == 3)
		page->writable = flags & SLAT_FIND_WRITE;
	return number == 1 ? SLAT_NOT_YET : SLAT_OK;
}

static void count_dirty_leaves(void *seen, const struct slat_report *report)
{
	((struct seen *)seen)->dirty_leaves += __builtin_popcountll(report->dirty);
}

static void the_embedder_amends_look_ups_and_gets_reports(void)
{
	struct seen seen = { 0 };
	char byte;

	start_guest((struct slat_posix_config){
		.context = &seen, .find_page = find_odd_pages, .report = count_dirty_leaves });
	write_word(0, 9);
	assert_int_equal(guest.ram[2 * span(0)], 9);
	assert_int_equal(seen.node, numa_available() < 0 || numa_max_node() ? SLAT_NO_NODE : 0);

	assert_result(slat_vcpu_read(guest.vcpu, SLAT_GPA(span(0)), &byte, 1, NULL), SLAT_NOT_YET);
	read_word(3 * span(0));
	write_word(3 * span(0), 1);
	assert_int_equal(vcpu_stats().write_faults, 2);
	stop_guest();
	assert_int_equal(seen.dirty_leaves, 2);
}

/* The filter binds this thread alone, and those that it starts. */
static void *run_guest_without_numa_calls(void *seen)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_get_mempolicy, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_move_pages, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
	};
	const struct sock_fprog filter = { COUNT_OF(rules), rules };

	assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
	assert_int_equal(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
	start_guest((struct slat_posix_config){ .context = seen, .find_page = find_odd_pages });
	write_word(0, 1);
	assert_int_equal(vm_stats(slat_posix_vm(guest.posix)).counts.remote_tables, 0);
	stop_guest();
	return NULL;
}

static void pages_have_no_node_where_numa_calls_are_missing(void)
{
	struct seen seen = { .node = 0 };

	pthread_join(start_thread(run_guest_without_numa_calls, &seen), NULL);
	assert_int_equal(seen.node, SLAT_NO_NODE);
}

static char order[4];
static atomic_size_t entered;

static void pass_through(enum slat_mode mode, char mark)
{
	struct slat_posix_thread *thread;

	assert_ok(slat_posix_attach(guest.posix, &thread));
	slat_posix_enter(thread, mode);
	order[entered++] = mark;
	slat_posix_leave(thread);
	slat_posix_detach(thread);
}

static void pass_shared(void)
{
	pass_through(SLAT_SHARED, 's');
}

static void pass_exclusive(void)
{
	pass_through(SLAT_EXCLUSIVE, 'x');
}

/* Yields once the other thread is in the queue. */
static void expect_a_turn_for(void (*other)(void), enum slat_mode own_mode, const char *expected)
{
	struct waiter waiter;

	entered = 0;
	slat_posix_enter(guest.thread, own_mode);
	assert_false(slat_lock_should_yield(guest.thread));
	start_waiter(&waiter, other);
	while (!slat_lock_should_yield(guest.thread))
		sleep_us(100);
	slat_lock_yield(guest.thread);
	order[entered++] = '.';
	slat_posix_leave(guest.thread);
	finish_waiter(&waiter);
	assert_string_equal(order, expected);
}

static void waiters_sleep_and_get_their_turn_at_a_yield(void)
{
	start_guest((struct slat_posix_config){ 0 });
	expect_a_turn_for(pass_exclusive, SLAT_SHARED, "x.");
	expect_a_turn_for(pass_shared, SLAT_EXCLUSIVE, "s.");
	expect_a_turn_for(pass_exclusive, SLAT_EXCLUSIVE, "x.");
	stop_guest();
}

static void delete_slot(void)
{
	assert_ok(slat_slot_delete(slat_posix_agent(slat_vcpu_thread(guest.vcpu)), guest.slot));
}

static void a_grace_period_waits_for_a_lockless_thread(void)
{
	struct waiter deleter;

	start_guest((struct slat_posix_config){ 0 });
	write_word(0, 1);
	slat_posix_enter(guest.thread, SLAT_LOCKLESS);
	start_waiter(&deleter, delete_slot);
	slat_posix_leave(guest.thread);
	finish_waiter(&deleter);
	assert_int_equal(vm_stats(slat_posix_vm(guest.posix)).counts.tables, 1);
	stop_guest();
}

static void wait_for_a_grace_period(void)
{
	slat_grace_wait(&guest.posix->grace);
}

/* Shared mode is no section of liburcu's. */
static void a_grace_period_waits_for_a_thread_in_shared_mode(void)
{
	struct waiter waiter;

	start_guest((struct slat_posix_config){ 0 });
	slat_posix_enter(guest.thread, SLAT_SHARED);
	start_waiter(&waiter, wait_for_a_grace_period);
	slat_posix_leave(guest.thread);
	finish_waiter(&waiter);
	stop_guest();
}

static void tables_of_several_sizes_are_aligned_found_and_given_back(void)
{
	static const size_t sizes[] = { 4096, 65536 };
	static struct slat_table *tables[1010];
	struct slat_table_heap heap = { .mutex = PTHREAD_MUTEX_INITIALIZER };

	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		size_t bytes = sizes[i < 2];

		tables[i] = slat_table_heap_take(&heap, bytes, (struct slat_table_home){ 0 });
		assert_int_equal((uintptr_t)tables[i]->entries % bytes, 0);
		memset(tables[i]->entries, 0xff, bytes);
		tables[i]->entries[0] = i;
	}
	/* 2 MiB holds 504 small tables with their headers. */
	assert_int_equal(heap.chunks, 3);

	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		assert_int_equal(tables[i]->entries[0], i);
		assert_ptr_equal(
			slat_table_heap_find(NULL, SLAT_HPA((uintptr_t)tables[i]->entries)),
			tables[i]);
		slat_table_heap_give(&heap, tables[i]);
	}
	assert_int_equal(heap.chunks, COUNT_OF(sizes));
	slat_table_heap_release(&heap);
	assert_int_equal(heap.chunks, 0);
}

const struct host_test posix_tests[] = {
	ONCE(bad_configurations_are_refused),
	ONCE(a_vm_outlives_its_threads_and_uses_them_again),
	ON_EACH_FORMAT(the_embedder_amends_look_ups_and_gets_reports),
	ONCE(pages_have_no_node_where_numa_calls_are_missing),
	ONCE(waiters_sleep_and_get_their_turn_at_a_yield),
	ONCE(a_grace_period_waits_for_a_lockless_thread),
	ONCE(a_grace_period_waits_for_a_thread_in_shared_mode),
	ONCE(tables_of_several_sizes_are_aligned_found_and_given_back),
	END_OF_TESTS,
};
