/* SPDX-License-Identifier: MIT */
/* Fetching, clearing and putting back the words of a log. */
#include "tree/ops.h"
#include "tree/walk.h"
#include "vm/log.h"

/* Copying is lockless, so this only keeps it from holding a grace period up. */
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
static enum slat_result transfer(struct slat_agent *agent, const struct slat_slot *slot,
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
 * The bits reach the log as reports. The slot can move during a yield, and the walk must follow it:
 * a bit that it took of another word would be in neither tree nor log when that word is fetched.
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
	return transfer(agent, slot, first, words, NULL, bitmap);
}

enum slat_result slat_log_put_back(struct slat_agent *agent, struct slat_slot *slot, size_t first,
				   size_t words, const uint64_t *bitmap)
{
	return transfer(agent, slot, first, words, bitmap, NULL);
}

/* Re-arms all of @mask, set or not: another thread that cleared a bit may not have flushed yet. */
static void clear_word(struct slat_agent *agent, const struct slat_slot *slot, size_t word,
		       uint64_t mask)
{
	struct slat_gpa start =
		SLAT_GPA(slot->gpa + word * 64 * slat_span(slat_vm_format(agent->vm), 0));

	__atomic_fetch_and(&slot->log->bitmap[word], ~mask, __ATOMIC_SEQ_CST);
	agent->cleaning = true;
	slat_cannot_fail(slat_rearm_pages(&agent->worker, start, mask, slat_log_way(slot->log)));
	agent->cleaning = false;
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
