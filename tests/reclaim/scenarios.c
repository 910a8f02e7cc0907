/* SPDX-License-Identifier: MIT */
#include "rig.h"

const struct host_test *const test_lists[] = { reclaim_calls,
					       reclaim_random,
					       reclaim_policy,
					       reclaim_refaults,
					       reclaim_interruptions,
					       swap_tests,
					       swap_failures,
					       swap_room,
					       NULL };
