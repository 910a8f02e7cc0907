/* SPDX-License-Identifier: MIT */
/* slat_posix_shrink() beside faults, the freeing of tables, and VMs that come and go. */
#include "hosts.h"

#define OWNERS 3U
#define BLOCKS 12U

static atomic_uint owners_left;

/* A table whose page was taken from under it would lose its leaf. */
static void fault_and_check(struct slat_posix_thread *thread, const struct slat_tree *tree)
{
	struct slat_translation leaf;

	for (uint64_t block = 0; block < BLOCKS; block++)
		assert_ok(slat_vm_fault(slat_posix_agent(thread), SLAT_GPA(block * span(1)),
					SLAT_WRITE));
	slat_posix_enter(thread, SLAT_LOCKLESS);
	for (uint64_t block = 0; block < BLOCKS; block++) {
		assert_ok(slat_lookup(tree, SLAT_GPA(block * span(1)), &leaf));
		assert_int_equal(leaf.hpa.value, block * span(1));
	}
	slat_posix_leave(thread);
}

static void *own_vms(void *unused)
{
	const struct slat_posix_config config = { .size = sizeof(config), .format = arch_format() };

	for (uint64_t left = 4 * setting("SLAT_TEST_SCALE", 1); left; left--) {
		struct slat_posix_thread *thread;
		struct slat_posix *posix;
		struct slat_agent *agent;

		assert_ok(slat_posix_create(&config, &posix));
		assert_ok(slat_posix_attach(posix, &thread));
		agent = slat_posix_agent(thread);
		add_slot(agent, SLAT_RANGE(0, BLOCKS * span(1)), 0, 0);
		for (int round = 0; round < 2; round++) {
			fault_and_check(thread, slat_vm_tree(slat_posix_vm(posix)));
			invalidate_range(agent, SLAT_HVA(0), BLOCKS * span(1));
		}
		slat_posix_detach(thread);
		assert_ok(slat_posix_destroy(posix));
	}
	owners_left--;
	return unused;
}

static void shrinking_races_with_faults_and_destruction(void)
{
	pthread_t owners[OWNERS];

	owners_left = OWNERS;
	for (size_t i = 0; i < OWNERS; i++)
		owners[i] = start_thread(own_vms, NULL);
	while (owners_left) {
		slat_posix_shrink(SIZE_MAX);
		sleep_us(20);
	}
	for (size_t i = 0; i < OWNERS; i++)
		pthread_join(owners[i], NULL);
}

const struct host_test shrink_races[] = {
	ONCE(shrinking_races_with_faults_and_destruction),
	END_OF_TESTS,
};
