/* SPDX-License-Identifier: MIT */
/*
 * A round of a dirty log: fetching and clearing it, by bitmap or as a list. log.h has the order
 * that keeps a fault and a clear from losing a write. The memslot is not claimed, so at each yield
 * it can move, and its log can stop or be another one.
 */
#include "vm/log.h"

/* A clear offers to yield after so many. */
#define WORDS_IN_A_STEP (SLAT_YIELD_ENTRIES / 64)

/* Scanning, and ending a round */

/* Shared. Scans from @page up to @end, or until @scan has enough. Returns where it stopped. */
static uint64_t scan_pages(struct slat_agent *agent, const struct slat_slot *slot, uint64_t page,
			   uint64_t end, struct slat_scan *scan)
{
	const unsigned int shift = slat_vm_format(agent->vm)->shift[0];

	while (page < end && (!scan->enough || scan->dirty_pages < scan->enough)) {
		if (!slat_is_scanned(slot->log))
			return end;
		scan->bitmap = slat_log_bitmap(slot->log);
		scan->bitmap.range = slat_slot_range(slot);
		scan->bitmap.page_shift = shift;
		scan->clock = &slot->log->clock;
		scan->rest = SLAT_RANGE(slot->gpa + (page << shift), (end - page) << shift);
		slat_scan_log(&agent->worker, scan);
		page = end - (scan->rest.bytes >> shift);
	}
	return page;
}

/* Shared, with the clock closed. The round's one flush also serves its merges and its stamps. */
static void end_round(struct slat_agent *agent, const struct slat_slot *slot, uint64_t blocks)
{
	struct slat_worker *worker = &agent->worker;
	struct slat_log *log = slot->log;
	const bool for_stamps = log->clock.awaits_flush;

	if (for_stamps) {
		slat_gather_flush(worker, slot->gpa, slot->gpa + slot->bytes, SLAT_ANY_LEVEL);
		worker->flush.tables = true;
	}
	if (blocks && __atomic_load_n(&log->started, __ATOMIC_RELAXED))
		slat_merge_unwritten_blocks(agent, slot, blocks);
	if (for_stamps)
		slat_flush(worker);
	/* Any other flush need not hold up the threads that share the log. */
	slat_clock_reopen(&log->clock, true);
	slat_flush(worker);
}

static void try_end_round(struct slat_agent *agent, const struct slat_slot *slot, uint64_t blocks)
{
	if (slot->log && slat_clock_try_close(&slot->log->clock))
		end_round(agent, slot, blocks);
	else
		slat_flush(&agent->worker);
}

/* The scan stamps the tables, so that those of an idle guest go idle with no further flush. */
void slat_end_first_round(struct slat_agent *agent, const struct slat_slot *slot)
{
	scan_pages(agent, slot, 0, slot->pages, &(struct slat_scan){ .enough = 0 });
	try_end_round(agent, slot, 0);
}

/* By bitmap */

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

static void put_word_back(struct slat_log *log, size_t word, uint64_t bits)
{
	const struct slat_bitmap bitmap = slat_log_bitmap(log);

	slat_set_bits(&bitmap, word, bits);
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
				put_word_back(log, first + done, in[done]);
		}
		slat_leave(agent);
	}
	return result;
}

/* Returns whether the log is scanned. Threads that share its words out count one round. */
static bool begin_fetch(struct slat_agent *agent, const struct slat_slot *slot, size_t first)
{
	struct slat_log *log;
	bool scanned;

	slat_enter(agent, SLAT_LOCKLESS);
	log = slat_log_of(slot);
	if (log && !first)
		slat_begin_round(log->history);
	scanned = slat_is_scanned(log);
	slat_leave(agent);
	return scanned;
}

enum slat_result slat_log_fetch(struct slat_agent *agent, struct slat_slot *slot, size_t first,
				size_t words, uint64_t *bitmap)
{
	if (check_words(slot, first, words, NULL) == SLAT_OK && begin_fetch(agent, slot, first)) {
		struct slat_scan scan = { .enough = 0 };

		slat_enter(agent, SLAT_SHARED);
		scan_pages(agent, slot, first * 64, slat_min((first + words) * 64, slot->pages),
			   &scan);
		if (slat_scan_wants_flush(&scan))
			try_end_round(agent, slot, 0);
		slat_leave(agent);
	}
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
	const struct slat_format *format = slat_vm_format(agent->vm);
	const uint64_t page = slat_span(format, 0);
	const uint64_t start = slot->gpa + word * 64 * page;
	struct slat_log *log = slot->log;

	/* The bit first, then the PTE. In the other order, a racing fault's bit would be lost. */
	__atomic_fetch_and(&log->bitmap[word], ~mask, __ATOMIC_SEQ_CST);
	agent->rearming = true;
	slat_cannot_fail(
		slat_rearm_pages(&agent->worker, SLAT_GPA(start), mask, slat_log_way(log)));
	agent->rearming = false;
	slat_note_written(log->history, format->shift[1], slat_slot_range(slot),
			  start + slat_first_bit(mask) * page, start + slat_last_bit(mask) * page);
}

/* Shared. Returns how many of the words it cleared before the host wanted a yield. */
static size_t clear_until_yield(struct slat_agent *agent, const struct slat_slot *slot,
				size_t first, size_t words, const uint64_t *bitmap)
{
	size_t done = 0;

	slat_clock_enter(agent->vm->tree, &slot->log->clock);
	do {
		if (bitmap[done])
			clear_word(agent, slot, first + done, bitmap[done]);
	} while (++done < words &&
		 (done % WORDS_IN_A_STEP || !slat_host_wants_yield(&agent->worker)));
	slat_clock_leave(&slot->log->clock);
	return done;
}

enum slat_result slat_log_clear(struct slat_agent *agent, struct slat_slot *slot, size_t first,
				size_t words, const uint64_t *bitmap)
{
	const struct slat_format *format = slat_vm_format(agent->vm);
	const enum slat_result result = check_words(slot, first, words, bitmap);
	size_t done = 0;

	if (result != SLAT_OK)
		return result;

	slat_enter(agent, SLAT_SHARED);
	while (slot->log && done < words) {
		done += clear_until_yield(agent, slot, first + done, words - done, bitmap + done);
		if (done < words)
			slat_yield(&agent->worker);
	}
	if (slat_flush_is_pending(&agent->worker))
		try_end_round(agent, slot,
			      slat_blocks_to_look_at(words * 64 / slat_entries_in(format, 0)));
	slat_leave(agent);
	return done == words ? SLAT_OK : SLAT_NOT_LOGGING;
}

/* As a list */

struct list {
	uint64_t *pages;
	size_t count;
	size_t capacity;
	/* The first page that has not been looked at. */
	uint64_t next;
};

/* Appends the pages of @word from list->next up to @end, as far as they fit. Returns those. */
static uint64_t list_word(struct list *list, size_t word, uint64_t bits, uint64_t end)
{
	const uint64_t first = slat_max(list->next, word * 64);
	uint64_t listed = 0;

	list->next = slat_min(slat_next_word(first), end);
	for (bits &= slat_word_part(first, end); bits && list->count < list->capacity;
	     bits &= bits - 1) {
		list->pages[list->count++] = word * 64 + slat_first_bit(bits);
		listed |= bits & -bits;
	}
	return listed;
}

/* With the clock closed. Returns true if it stopped early because the host wants a yield. */
static bool take_until_yield(struct slat_agent *agent, const struct slat_slot *slot,
			     struct list *list, uint64_t end)
{
	const struct slat_bitmap bitmap = slat_log_bitmap(slot->log);

	for (size_t done = 1; list->next < end && list->count < list->capacity; done++) {
		const size_t word = slat_next_dirty_word(&bitmap, list->next / 64);
		uint64_t mask;

		if (word * 64 >= end) {
			list->next = end;
			break;
		}
		mask = list_word(list, word, __atomic_load_n(&bitmap.words[word], __ATOMIC_ACQUIRE),
				 end);
		if (mask)
			clear_word(agent, slot, word, mask);
		if (!(done % WORDS_IN_A_STEP) && slat_host_wants_yield(&agent->worker))
			return true;
	}
	return false;
}

/* Shared. Takes the pages up to @end. Closing the clock keeps other takes off the summary. */
static void take_pages(struct slat_agent *agent, const struct slat_slot *slot, struct list *list,
		       uint64_t end)
{
	while (slot->log) {
		struct slat_log_clock *clock = &slot->log->clock;
		bool yields;

		while (!slat_clock_try_close(clock))
			slat_relax(agent->vm->tree);
		yields = take_until_yield(agent, slot, list, end);
		slat_clock_reopen(clock, false);
		if (!yields)
			return;
		slat_yield(&agent->worker);
	}
}

enum slat_result slat_log_take(struct slat_agent *agent, struct slat_slot *slot, uint64_t first,
			       uint64_t *pages, size_t *count)
{
	struct list list = { pages, 0, *count, first };
	struct slat_scan scan = { .enough = 0 };
	bool logging;

	*count = 0;
	if (!list.capacity)
		return SLAT_EMPTY_RANGE;
	if (first > slot->pages)
		return SLAT_OUTSIDE_SLOT;

	slat_enter(agent, SLAT_SHARED);
	if (slot->log && !first)
		slat_begin_round(slot->log->history);
	while (slot->log && list.next < slot->pages && list.count < list.capacity) {
		scan.enough = scan.dirty_pages + slat_min(list.capacity - list.count, slot->pages);
		take_pages(agent, slot, &list,
			   scan_pages(agent, slot, list.next, slot->pages, &scan));
	}
	if (slat_flush_is_pending(&agent->worker) || slat_scan_wants_flush(&scan))
		try_end_round(agent, slot, slat_blocks_to_look_at(list.count));
	logging = slot->log != NULL;
	slat_leave(agent);

	*count = list.count;
	return logging ? SLAT_OK : SLAT_NOT_LOGGING;
}
