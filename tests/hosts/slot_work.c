/* SPDX-License-Identifier: MIT */
/*
 * How the work of changing and finding slots grows with their number, in basic blocks that the
 * engine runs. The host is a block of just the planned size.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>
#include <slat/block.h>

#define PAGE UINT64_C(4096)
#define FEW (SLAT_MAX_SLOTS / 10)
/* A prime, so that its multiples visit every slot. */
#define STRIDE 7919U

enum order {
	ASCENDING,
	DESCENDING,
	INWARDS,
	SCATTERED,
	ORDERS
};

enum job {
	ADD,
	FIND,
	INVALIDATE,
	MOVE,
	DELETE,
	JOBS
};

static uint64_t blocks_run;
static struct slat_range ranges[SLAT_MAX_SLOTS];
static struct slat_slot *slots[SLAT_MAX_SLOTS];

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void __sanitizer_cov_trace_pc(void)
{
	blocks_run++;
}

static void flush(void *context, size_t cpu, const struct slat_flush *stale)
{
	(void)context, (void)cpu, (void)stale;
}

static enum slat_result find_page(void *context, size_t cpu, struct slat_hva address,
				  unsigned int flags, struct slat_host_page *page)
{
	(void)context, (void)cpu, (void)address, (void)flags, (void)page;
	return SLAT_NOT_YET;
}

static size_t slot_in_turn(enum order order, size_t turn, size_t count)
{
	if (order == SCATTERED)
		return turn * STRIDE % count;
	if (order == INWARDS)
		return turn % 2 ? count - 1 - turn / 2 : turn / 2;
	return order == ASCENDING ? turn : count - 1 - turn;
}

static void do_job(struct slat_agent *agent, enum job job, size_t i, size_t count)
{
	const struct slat_slot_config config = { sizeof(config), ranges[i], SLAT_HVA(i * PAGE), 0 };

	if (job == ADD) {
		assert_int_equal(slat_slot_add(agent, &config, &slots[i]), SLAT_OK);
	} else if (job == FIND) {
		assert_int_equal(slat_vm_fault(agent, config.range.start, SLAT_READ), SLAT_NOT_YET);
	} else if (job == INVALIDATE) {
		assert_int_equal(slat_vm_invalidate_begin(agent, config.hva, PAGE), SLAT_OK);
		assert_int_equal(slat_vm_invalidate_end(agent, config.hva, PAGE), SLAT_OK);
	} else if (job == MOVE) {
		assert_int_equal(slat_slot_move(agent, slots[i], SLAT_GPA((count + i) * PAGE)),
				 SLAT_OK);
	} else {
		assert_int_equal(slat_slot_delete(agent, slots[i]), SLAT_OK);
	}
}

static void count_work(size_t count, enum order order, uint64_t work[JOBS])
{
	struct slat_block_config config = { sizeof(config), .flush = flush,
					    .find_page = find_page };
	struct slat_format_storage format;
	struct slat_block *block;
	size_t bytes, alignment;
	void *memory = NULL;

	for (size_t i = 0; i < count; i++)
		ranges[i] = SLAT_RANGE(i * PAGE, PAGE);
	assert_int_equal(
		slat_format_make(&SLAT_FORMAT_CONFIG(SLAT_FORMAT_EPT), &format, &config.format),
		SLAT_OK);
	assert_int_equal(slat_block_plan(&config, ranges, count), SLAT_OK);
	assert_int_equal(slat_block_measure(&config, &bytes, &alignment), SLAT_OK);
	assert_int_equal(posix_memalign(&memory, alignment, bytes), 0);
	assert_int_equal(slat_block_create(&config, memory, bytes, SLAT_HPA(0), &block), SLAT_OK);

	for (enum job job = ADD; job < JOBS; job++) {
		blocks_run = 0;
		for (size_t turn = 0; turn < count; turn++)
			do_job(slat_block_agent(block, 0), job, slot_in_turn(order, turn, count),
			       count);
		work[job] = blocks_run;
	}
	assert_int_equal(slat_block_destroy(block), SLAT_OK);
	free(memory);
}

/* n log n gives 13 times, and n squared 100. */
static void ten_times_the_slots_take_under_fifteen_times_the_work(void **state)
{
	(void)state;
	for (enum order order = ASCENDING; order < ORDERS; order++) {
		uint64_t few[JOBS], many[JOBS];

		count_work(FEW, order, few);
		count_work(SLAT_MAX_SLOTS, order, many);
		for (enum job job = ADD; job < JOBS; job++)
			assert_in_range(many[job], few[job] + 1, 15 * few[job]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ten_times_the_slots_take_under_fifteen_times_the_work),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
