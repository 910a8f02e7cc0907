/* SPDX-License-Identifier: MIT */
/* Runs the tests on real threads. */
#include "aging.h"
#include "destroy.h"
#include "everything.h"
#include "hardware/check.h"
#include "host.h"
#include "shrinker.h"
#include "tree.h"

#define OTHER_TESTS 4U

int main(void)
{
	struct CMUnitTest tests[OTHER_TESTS + EVERY_ARCH_COUNT] = {
		cmocka_unit_test(tree_may_go_as_soon_as_its_last_worker_has_left),
		cmocka_unit_test(vm_may_go_as_soon_as_its_last_agent_has_left),
		cmocka_unit_test(aging_that_races_a_write_never_loses_a_dirty_bit),
		cmocka_unit_test(shrinker_races_faults_agents_and_the_destruction_of_vms),
	};
	size_t count = OTHER_TESTS;

	/* cmocka can unwind only the main thread. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	self = &actors[0];
	arch = every_arch[0];
	for (size_t i = 0; i < ACTOR_COUNT; i++)
		pthread_mutex_init(&actors[i].cpu_lock, NULL);
	for (size_t i = 0; i < EVERY_ARCH_COUNT; i++)
		if (is_stressed(i))
			tests[count++] = (struct CMUnitTest){
				.name = every_arch[i]->name,
				.test_func = every_operation_at_once_loses_nothing,
				.initial_state = (void *)every_arch[i],
			};
	return _cmocka_run_group_tests("stress", tests, count, NULL, NULL) ? EXIT_FAILURE
									   : EXIT_SUCCESS;
}
