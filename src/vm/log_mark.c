/* SPDX-License-Identifier: MIT */
/* Logging writes that no fault saw: the host's own, and those that hardware noted. */
#include "vm/log.h"

/* Logs the bytes from @first to @last, in each logged slot that has some. */
static void log_bytes(const struct slat_vm *vm, uint64_t first, uint64_t last)
{
	const struct slat_index *index = slat_vm_index(vm);
	const unsigned int shift = slat_vm_format(vm)->shift[0];

	for (const struct slat_extent *extent = slat_index_above(index, first);
	     extent && extent->start <= last;
	     extent = extent->end <= last ? slat_index_above(index, extent->end) : NULL) {
		struct slat_log *log = slat_log_of(extent->slot);

		if (log)
			slat_set_pages(
				log->bitmap,
				(slat_max(first, extent->start) - extent->start) >> shift,
				((slat_min(last, extent->end - 1) - extent->start) >> shift) + 1);
	}
}

enum slat_result slat_log_mark(struct slat_agent *agent, struct slat_gpa start, uint64_t bytes)
{
	if (!bytes)
		return SLAT_EMPTY_RANGE;
	if (start.value + (bytes - 1) < start.value)
		return SLAT_RANGE_WRAPS;

	/* In partnership with a log's start: this sees the log, or its first pass sees the bytes.
	 */
	__sync_synchronize();
	slat_enter(agent, SLAT_LOCKLESS);
	log_bytes(agent->vm, start.value, start.value + (bytes - 1));
	slat_leave(agent);
	return SLAT_OK;
}

void slat_log_drain(struct slat_agent *agent, const struct slat_gpa *buffer, size_t count)
{
	const struct slat_vm *vm = agent->vm;

	slat_enter(agent, SLAT_LOCKLESS);
	for (size_t i = 0; i < count; i++)
		slat_log_page(vm, slat_index_find(slat_vm_index(vm), buffer[i].value),
			      buffer[i].value);
	slat_leave(agent);
}

static struct slat_bitmap find_bitmap(const void *context, uint64_t gpa)
{
	const struct slat_vm *vm = context;
	const struct slat_extent *extent = slat_index_find(slat_vm_index(vm), gpa);
	struct slat_log *log = extent ? slat_log_of(extent->slot) : NULL;
	struct slat_bitmap bitmap = { .page_shift = slat_vm_format(vm)->shift[0] };

	if (extent)
		bitmap.range = SLAT_RANGE(extent->start, extent->end - extent->start);
	/* Under write-protection a leaf stays dirty after its page is cleared. */
	if (slat_logs_by_dirty_bits(log))
		bitmap.words = log->bitmap;
	return bitmap;
}

void slat_log_dirty_leaves(const struct slat_vm *vm, const struct slat_report *leaves)
{
	slat_log_leaves(leaves, leaves->dirty, find_bitmap, vm);
}
