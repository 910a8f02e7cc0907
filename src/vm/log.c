/* SPDX-License-Identifier: MIT */
/* Dirty logging. log.h has the order that keeps a fault and a clear from losing a write. */
#include "vm/log.h"

#include "tree/ops.h"

/* Starting and stopping. The memslot is claimed, so it cannot move meanwhile. */

void slat_log_free(const struct slat_vm *vm, struct slat_log *log)
{
	if (log)
		slat_vm_free(vm, log, slat_log_bytes(log->words));
}

/* Exclusive, so that no fault or merge that saw the earlier state is still running. */
static void publish_log(struct slat_agent *agent, struct slat_slot *slot, struct slat_log *log)
{
	slat_enter(agent, SLAT_EXCLUSIVE);
	slot->ever_logged = true;
	slat_bump_change_seq(agent->vm);
	__atomic_store_n(&slot->log, log, __ATOMIC_SEQ_CST);
	/* Pairs with slat_log_of() and slat_log_mark(): PTEs and pages are read after this. */
	__sync_synchronize();
	slat_leave(agent);
}

/* Write-protects the range, or clears its dirty bits. Earlier writes are not logged. */
static void arm_log_range(struct slat_agent *agent, struct slat_range range, struct slat_log *log)
{
	slat_enter(agent, SLAT_SHARED);
	agent->rearming = true;
	slat_cannot_fail(slat_arm_log(&agent->worker, range, slat_log_way(log)));
	agent->rearming = false;
	slat_flush(&agent->worker);
	__atomic_store_n(&log->started, true, __ATOMIC_RELAXED);
	slat_leave(agent);
}

static enum slat_result start_logging(struct slat_agent *agent, struct slat_slot *slot,
				      unsigned int flags)
{
	size_t words = slat_log_words(slot);
	struct slat_log *log;

	if (slot->log)
		return SLAT_ALREADY_LOGGING;
	log = slat_vm_alloc(agent->vm, slat_log_bytes(words));
	if (!log)
		return SLAT_NO_MEMORY;
	__builtin_memset(log, 0, slat_log_bytes(words));
	log->words = words;
	log->flags = flags;

	publish_log(agent, slot, log);
	/* Split before write-protecting, so that the guest takes no faults while that runs. */
	if (flags & SLAT_LOG_SPLIT_EAGERLY)
		slat_split_eagerly(agent, slot);
	arm_log_range(agent, slat_slot_range(slot), log);
	return SLAT_OK;
}

static enum slat_result check_log_flags(const struct slat_vm *vm, unsigned int flags)
{
	const unsigned int ways = SLAT_LOG_DIRTY_BITS | SLAT_LOG_SCAN;
	const unsigned int splits = SLAT_LOG_SPLIT_EAGERLY | SLAT_LOG_SPLIT_ON_FAULTS;

	if ((flags & ~(ways | splits)) || (flags & ways) == ways || (flags & splits) == splits)
		return SLAT_BAD_FLAGS;
	if (((flags & ways) && !slat_vm_format(vm)->hardware_sets_dirty) ||
	    ((flags & SLAT_LOG_DIRTY_BITS) && !vm->has_pml))
		return SLAT_NO_DIRTY_BIT;
	return SLAT_OK;
}

enum slat_result slat_log_start(struct slat_agent *agent, struct slat_slot *slot,
				unsigned int flags)
{
	enum slat_result result = check_log_flags(agent->vm, flags);

	if (result != SLAT_OK)
		return result;
	if (!slat_slot_try_claim(slot))
		return SLAT_SLOT_BUSY;
	result = start_logging(agent, slot, flags);
	slat_slot_release(slot);
	return result;
}

enum slat_result slat_log_stop(struct slat_agent *agent, struct slat_slot *slot)
{
	struct slat_log *log;

	if (!slat_slot_try_claim(slot))
		return SLAT_SLOT_BUSY;

	log = slot->log;
	if (log) {
		publish_log(agent, slot, NULL);
		slat_merge_slot(agent, slot);
		/* A lockless fault or fetch may still be using the bitmap. */
		slat_wait_for_grace_period(agent);
		slat_log_free(agent->vm, log);
	}
	slat_slot_release(slot);
	return log ? SLAT_OK : SLAT_NOT_LOGGING;
}

/* Logging writes that no fault saw: the host's own, and those that hardware recorded */

/* Logs the bytes from @first to @last, in each logged memslot that has some. */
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

	/*
	 * Pairs with publish_log(). Either this sees the new log, or the embedder's first copy of
	 * all memory sees the bytes that were written.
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
	/*
	 * Under write-protection a PTE keeps its dirty bit after a clear, so that proves nothing.
	 */
	if (slat_logs_by_dirty_bits(log))
		bitmap.words = log->bitmap;
	return bitmap;
}

void slat_log_dirty_leaves(const struct slat_vm *vm, const struct slat_report *leaves)
{
	slat_log_leaves(leaves, leaves->dirty, find_bitmap, vm);
}

/* Fetching, clearing and putting back */

/* Words copied in one lockless section, so that a long copy delays no grace period. */
#define WORDS_IN_A_SECTION 4096U

size_t slat_log_words(const struct slat_slot *slot)
{
	return slat_bitmap_words(slot->pages);
}

/* @bitmap is NULL if it is only written. */
static enum slat_result check_words(const struct slat_slot *slot, size_t first, size_t words,
				    const uint64_t *bitmap)
{
	size_t all = slat_log_words(slot);

	if (!words)
		return SLAT_EMPTY_RANGE;
	if (first > all || words > all - first)
		return SLAT_OUTSIDE_SLOT;
	if (bitmap && first + words == all &&
	    (bitmap[words - 1] & ~slat_low_bits(slot->pages - (all - 1) * 64)))
		return SLAT_OUTSIDE_SLOT;
	return SLAT_OK;
}

/* Copies the words to @out, or else sets the bits of @in. */
static enum slat_result copy_words(struct slat_agent *agent, const struct slat_slot *slot,
				   size_t first, size_t words, const uint64_t *in, uint64_t *out)
{
	enum slat_result result = check_words(slot, first, words, in);

	for (size_t done = 0; result == SLAT_OK && done < words;) {
		size_t end = slat_min(done + WORDS_IN_A_SECTION, words);
		struct slat_log *log;

		slat_enter(agent, SLAT_LOCKLESS);
		log = slat_log_of(slot);
		if (!log)
			result = SLAT_NOT_LOGGING;
		for (; log && done < end; done++) {
			if (out)
				out[done] = __atomic_load_n(&log->bitmap[first + done],
							    __ATOMIC_ACQUIRE);
			else if (in && in[done])
				slat_set_bits(&log->bitmap[first + done], in[done]);
		}
		slat_leave(agent);
	}
	return result;
}

static bool is_scanned(const struct slat_log *log)
{
	return log && (log->flags & SLAT_LOG_SCAN);
}

static bool needs_harvest(struct slat_agent *agent, const struct slat_slot *slot)
{
	bool scanned;

	slat_enter(agent, SLAT_LOCKLESS);
	scanned = is_scanned(slat_log_of(slot));
	slat_leave(agent);
	return scanned;
}

/*
 * Moves dirty bits from the PTEs to the log, through report(). The memslot can move during a yield,
 * so its GPA is read again after each. Otherwise this could take a dirty bit of another word, which
 * would be in neither PTE nor log while that word is fetched.
 */
static void harvest_words(struct slat_agent *agent, const struct slat_slot *slot, size_t first,
			  size_t words)
{
	const uint64_t word_bytes = 64 * slat_span(slat_vm_format(agent->vm), 0);
	const uint64_t end = slat_min((first + words) * word_bytes, slot->bytes);

	slat_enter(agent, SLAT_SHARED);
	for (uint64_t offset = first * word_bytes; offset < end && is_scanned(slot->log);)
		offset += slat_harvest_until_yield(&agent->worker,
						   SLAT_RANGE(slot->gpa + offset, end - offset));
	slat_leave(agent);
}

enum slat_result slat_log_fetch(struct slat_agent *agent, struct slat_slot *slot, size_t first,
				size_t words, uint64_t *bitmap)
{
	if (check_words(slot, first, words, NULL) == SLAT_OK && needs_harvest(agent, slot))
		harvest_words(agent, slot, first, words);
	return copy_words(agent, slot, first, words, NULL, bitmap);
}

enum slat_result slat_log_put_back(struct slat_agent *agent, struct slat_slot *slot, size_t first,
				   size_t words, const uint64_t *bitmap)
{
	return copy_words(agent, slot, first, words, bitmap, NULL);
}

/*
 * Re-arms every page in @mask, even if its bit is clear: the thread that cleared it may not have
 * flushed the TLBs yet, and our caller is about to copy the page.
 */
static void clear_word(struct slat_agent *agent, const struct slat_slot *slot, size_t word,
		       uint64_t mask)
{
	struct slat_gpa start =
		SLAT_GPA(slot->gpa + word * 64 * slat_span(slat_vm_format(agent->vm), 0));

	/* The bit first, then the PTE. In the other order, a racing fault's bit would be lost. */
	__atomic_fetch_and(&slot->log->bitmap[word], ~mask, __ATOMIC_SEQ_CST);
	agent->rearming = true;
	slat_cannot_fail(slat_rearm_pages(&agent->worker, start, mask, slat_log_way(slot->log)));
	agent->rearming = false;
}

enum slat_result slat_log_clear(struct slat_agent *agent, struct slat_slot *slot, size_t first,
				size_t words, const uint64_t *bitmap)
{
	enum slat_result result = check_words(slot, first, words, bitmap);

	if (result != SLAT_OK)
		return result;

	slat_enter(agent, SLAT_SHARED);
	for (size_t done = 0; done < words; done++) {
		if (done && !(done % (SLAT_YIELD_ENTRIES / 64)))
			slat_agent_offer_to_yield(agent);
		if (!slot->log) {
			result = SLAT_NOT_LOGGING;
			break;
		}
		if (bitmap[done])
			clear_word(agent, slot, first + done, bitmap[done]);
	}
	slat_flush(&agent->worker);
	slat_leave(agent);
	return result;
}
