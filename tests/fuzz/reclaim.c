/* SPDX-License-Identifier: MIT */
/* The seeded test of reclaim.h, with an input in place of the seed. */
#include "hardware/input.h"
#include "reclaim/rig.h"
#include "target.h"

static uint64_t fuzz_reclaim(const uint8_t *input, size_t bytes)
{
	const uint64_t before = input_turns;
	const struct host_test *test = reclaim_random;

	while (strcmp(test->name, "random_calls_agree_with_a_reference") != 0)
		require((++test)->name, "reclaim's seeded test has another name");
	input_load(input, bytes);
	arch = every_arch[roll(EVERY_ARCH_COUNT)];
	test->run();
	return input_turns - before;
}

const struct target targets[] = { { "reclaim", fuzz_reclaim, NULL }, {} };
