/* SPDX-License-Identifier: MIT */
/* slat/format.h and slat/types.h. The model checks slat_format_decode() on every leaf it reads. */
#include <string.h>

#include "bits.h"
#include "suite.h"

static void geometry_is_the_manuals(void)
{
	const struct slat_format *format = arch_format();
	const size_t root_bytes = entries_at(arch->levels - 1) * sizeof(uint64_t);

	assert_int_equal(slat_format_levels(format), arch->levels);
	assert_int_equal(slat_format_max_leaf_level(format), arch->max_leaf_level);
	assert_int_equal(slat_format_table_bytes(format), table_bytes());
	for (unsigned int level = 0; level <= arch->levels; level++)
		assert_int_equal(slat_format_span(format, level), span(level));
	assert_int_equal(slat_format_span(format, arch->levels + 1), 0);
	assert_int_equal(slat_format_span(format, ~0U), 0);
	assert_int_equal(machine.root->bytes,
			 root_bytes > table_bytes() ? root_bytes : table_bytes());
}

static void every_result_has_its_own_text(void)
{
	const char *texts[SLAT_BAD_VERSION + 2];
	size_t count = 0;

	texts[count++] = slat_result_text((enum slat_result)1000);
	assert_non_null(texts[0]);
	for (unsigned int result = SLAT_OK; result <= SLAT_BAD_VERSION; result++) {
		const char *text = slat_result_text((enum slat_result)result);

		assert_non_null(text);
		if (result > SLAT_CORRUPT && result < SLAT_MISALIGNED)
			continue;
		assert_null(strchr(text, '\n'));
		for (size_t i = 0; i < count; i++)
			assert_string_not_equal(text, texts[i]);
		texts[count++] = text;
	}
}

/* What RISC-V without Zbb uses for each mask. */
static void bit_scan_without_the_instruction_finds_the_last_bit(void)
{
	for (unsigned int last = 0; last < 64; last++) {
		assert_int_equal(slat_last_bit_by_halves(BITS(last, 0)), last);
		for (unsigned int other = 0; other <= last; other++)
			assert_int_equal(slat_last_bit_by_halves(BIT(last) | BIT(other)), last);
	}
}

const struct test format_tests[] = {
	TEST(geometry_is_the_manuals),
	TEST(every_result_has_its_own_text),
	TEST(bit_scan_without_the_instruction_finds_the_last_bit),
	END_OF_TESTS,
};
