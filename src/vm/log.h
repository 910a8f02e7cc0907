/* SPDX-License-Identifier: MIT */
/*
 * A memslot's dirty log.
 *
 * A fault makes a PTE writable and then sets the page's bit. Clearing the log clears the bit and
 * then write-protects the PTE. However the two interleave, a page that ends up writable has its bit
 * set.
 */
#ifndef SLAT_SRC_VM_LOG_H
#define SLAT_SRC_VM_LOG_H

#include "policy/policy.h"
#include "vm/state.h"

/* Published and withdrawn in exclusive mode, and freed after a grace period. */
struct slat_log {
	size_t bytes;
	size_t words;
	/* Those of slat_log_start(). */
	unsigned int flags;
	/* Every PTE has been write-protected, or has had its dirty bit cleared. */
	bool started;
	struct slat_write_history *history;
	/* Apart from what faults read. */
	_Alignas(64) struct slat_log_clock clock;
	/* Then its summary, and the history. */
	_Alignas(64) uint64_t bitmap[];
};

/* With no range: lockless threads may not read the memslot's. */
static inline struct slat_bitmap slat_log_bitmap(struct slat_log *log)
{
	return (struct slat_bitmap){ .words = log->bitmap, .summarized_words = log->words };
}

static inline bool slat_is_scanned(const struct slat_log *log)
{
	return log && (log->flags & SLAT_LOG_SCAN);
}

/* Whether it uses hardware dirty bits instead of write-protection. @log may be NULL. */
static inline bool slat_logs_by_dirty_bits(const struct slat_log *log)
{
	return log && (log->flags & (SLAT_LOG_DIRTY_BITS | SLAT_LOG_SCAN));
}

static inline enum slat_log_way slat_log_way(const struct slat_log *log)
{
	return slat_logs_by_dirty_bits(log) ? SLAT_LOG_WAY_DIRTY_BITS : SLAT_LOG_WAY_FAULTS;
}

/* As slat_fault.flags, for a page of @slot. */
static inline unsigned int slat_slot_fault_flags(const struct slat_slot *slot)
{
	return slot->log ? slat_log_fault_flags(slat_log_way(slot->log)) : 0;
}

/* @log may be NULL. */
static inline bool slat_splits_adaptively(const struct slat_log *log)
{
	return log && !(log->flags & (SLAT_LOG_SPLIT_EAGERLY | SLAT_LOG_SPLIT_ON_FAULTS));
}

size_t slat_log_bytes(const struct slat_format *format, uint64_t slot_bytes);

/*
 * Any mode; NULL if the memslot is not logged. Sequentially consistent, to pair with publish_log():
 * a lockless fault writes a PTE and then reads this, and starting a log does the reverse.
 */
static inline struct slat_log *slat_log_of(const struct slat_slot *slot)
{
	return __atomic_load_n(&slot->log, __ATOMIC_SEQ_CST);
}

/* Any mode. Logs the page at @gpa, if there is an @extent and its memslot is logged. */
static inline void slat_log_page(const struct slat_vm *vm, const struct slat_extent *extent,
				 uint64_t gpa)
{
	struct slat_log *log = extent ? slat_log_of(extent->slot) : NULL;

	if (log) {
		uint64_t page = (gpa - extent->start) >> slat_vm_format(vm)->shift[0];
		const struct slat_bitmap bitmap = slat_log_bitmap(log);

		slat_set_bits(&bitmap, page / 64, SLAT_BIT(page % 64));
	}
}

/*
 * Shared. Logs the dirty bits that a zap or a merge has removed. A later scan would not find them,
 * and a PML buffer might be drained too late.
 */
void slat_log_dirty_leaves(const struct slat_vm *vm, const struct slat_report *leaves);

/* Shared. Scans the memslot's log, if it is such a one, and ends a round with one TLB flush. */
void slat_end_first_round(struct slat_agent *agent, const struct slat_slot *slot);

/* NULL is ignored. */
void slat_log_free(const struct slat_vm *vm, struct slat_log *log);

#endif
