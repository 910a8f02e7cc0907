/* SPDX-License-Identifier: MIT */
/* The bare-metal host's cache maintenance on arm64, against a model: no emulator has caches. */
#include <string.h>

#include "arch/arch.h"
#include "arm64_instructions.h"
#include "hardware/check.h"

#define PAGE UINT64_C(4096)
#define MEMORY_BYTES (4 * PAGE)
#define LEAST_LINE_BYTES 16U

enum line {
	DIRTY,
	CLEAN,
	EVICTED,
};

static struct {
	/* CTR_EL0.DminLine: the log of the words in a line. */
	unsigned int line_size;
	/* What each line was last told to become, and what it is sure to be: a DSB lies between. */
	enum line told[MEMORY_BYTES / LEAST_LINE_BYTES];
	enum line lines[MEMORY_BYTES / LEAST_LINE_BYTES];
	bool code_told;
	bool code_dropped;
} cpu;

static uint64_t line_bytes(void)
{
	return UINT64_C(4) << cpu.line_size;
}

uint64_t read_register(const char *name)
{
	assert_string_equal(name, "ctr_el0");
	/* Instruction lines are the longest that there are, so taking that field skips some. */
	return cpu.line_size << 16 | 15;
}

static void run_one(const char *instruction, uint64_t operand)
{
	assert_true(operand < MEMORY_BYTES);
	if (!strcmp(instruction, "dc cvac")) {
		cpu.told[operand / line_bytes()] = CLEAN;
	} else if (!strcmp(instruction, "dc civac")) {
		cpu.told[operand / line_bytes()] = EVICTED;
	} else if (!strcmp(instruction, "dsb sy")) {
		memcpy(cpu.lines, cpu.told, sizeof(cpu.lines));
		cpu.code_dropped = cpu.code_told;
	} else if (!strcmp(instruction, "dsb ish")) {
		cpu.code_dropped = cpu.code_told;
	} else if (!strcmp(instruction, "ic ialluis")) {
		require(cpu.lines[PAGE / line_bytes()] != DIRTY, "old code could be fetched again");
		cpu.code_told = true;
	} else {
		assert_string_equal(instruction, "isb");
	}
}

void run_instructions(const char *instructions, uint64_t operand)
{
	char *copy = strdup(instructions), *rest = copy;

	for (const char *one; (one = strsep(&rest, ";"));)
		run_one(one + strspn(one, " "), operand);
	free(copy);
}

/* A line that stayed, even a clean one, would hide what a guest writes while its caches are off. */
static void maintenance_evicts_exactly_its_lines_and_then_drops_code(void **state)
{
	(void)state;
	for (unsigned int line_size = 2; line_size <= 9; line_size++) {
		for (unsigned int work = 1; work <= (SLAT_CLEAN_DATA | SLAT_INVALIDATE_CODE);
		     work++) {
			memset(&cpu, 0, sizeof(cpu));
			cpu.line_size = line_size;
			arch_maintain_caches(SLAT_HPA(PAGE), 2 * PAGE, work);
			for (uint64_t at = 0; at < MEMORY_BYTES; at += line_bytes())
				assert_int_equal(cpu.lines[at / line_bytes()],
						 at >= PAGE && at < 3 * PAGE ? EVICTED : DIRTY);
			assert_int_equal(cpu.code_dropped, (work & SLAT_INVALIDATE_CODE) != 0);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(maintenance_evicts_exactly_its_lines_and_then_drops_code),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) ? EXIT_FAILURE : EXIT_SUCCESS;
}
