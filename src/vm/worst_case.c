/* SPDX-License-Identifier: MIT */
/* The most memory that a VM can ask its host for. */
#include "tree/arguments.h"
#include "vm/log.h"

/* The tables of @level that all the slots need when they are mapped with base pages. */
static uint64_t tables_at(const struct slat_format *format, const struct slat_range *slots,
			  size_t count, unsigned int level)
{
	const unsigned int shift = format->shift[level + 1];
	uint64_t previous = ~(uint64_t)0;
	uint64_t tables = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t first = slots[i].start.value >> shift;
		uint64_t last = (slots[i].start.value + slots[i].bytes - 1) >> shift;

		tables += last - first + (first != previous);
		previous = last;
	}
	return tables;
}

enum slat_result slat_vm_worst_case_tables(const struct slat_format *format,
					   const struct slat_range *slots, size_t slot_count,
					   size_t agents, uint64_t *tables)
{
	uint64_t sum;

	if (!format)
		return SLAT_BAD_FORMAT;
	if (slot_count > SLAT_MAX_SLOTS)
		return SLAT_TOO_MANY_SLOTS;
	for (size_t i = 0; i < slot_count; i++) {
		enum slat_result result =
			slat_check_extent(format, slots[i].start.value, slots[i].bytes,
					  slat_gpa_limit(format), SLAT_GPA_TOO_LARGE);

		if (result != SLAT_OK)
			return result;
	}

	if (__builtin_mul_overflow(agents, SLAT_AGENT_TABLES, &sum))
		return SLAT_RANGE_WRAPS;
	for (unsigned int level = 0; level + 1 < format->levels; level++)
		if (__builtin_add_overflow(sum, tables_at(format, slots, slot_count, level), &sum))
			return SLAT_RANGE_WRAPS;
	*tables = sum;
	return SLAT_OK;
}

struct slat_vm_sizes slat_vm_sizes(uint64_t pages)
{
	return (struct slat_vm_sizes){
		.vm = sizeof(struct slat_vm),
		.tree = sizeof(struct slat_tree),
		.nx_history = SLAT_NX_HISTORY_BYTES,
		.agent = sizeof(struct slat_agent),
		.slot = sizeof(struct slat_slot),
		.log = slat_log_bytes(slat_bitmap_words(pages)),
	};
}
