/* SPDX-License-Identifier: MIT */
#include "tree/backoff.h"

#include "bits.h"

/* Each strike makes the wait four times as long. */
#define MAX_STRIKES 3U
/* Well short of where the count of passes wraps. */
#define MAX_WINDOW 8192U

#define GOLDEN_RATIO 0x9e3779b97f4a7c15U

static uint16_t passes_between(uint16_t earlier, uint16_t later)
{
	return (uint16_t)(later - earlier);
}

/*
 * A free record or the stalest, or NULL. One that is still having its turns stays: with more hot
 * ranges than records, some of them then settle instead of none.
 */
static struct slat_backoff_record *make_room(struct slat_backoff_record *set, uint16_t pass,
					     unsigned int window)
{
	struct slat_backoff_record *stalest = NULL;
	unsigned int age = 2 * window;

	for (unsigned int way = 0; way < SLAT_BACKOFF_WAYS; way++) {
		if (!set[way].tag)
			return &set[way];
		if (passes_between(set[way].pass, pass) > age) {
			stalest = &set[way];
			age = passes_between(stalest->pass, pass);
		}
	}
	return stalest;
}

static bool take_turn(struct slat_backoff_record *record, const struct slat_table *table,
		      uint16_t pass, unsigned int window)
{
	/* Its last turn was a recovery, so this table is new. */
	if (!record->turns_left) {
		if (passes_between(record->pass, table->marked_in_pass) > window)
			record->strikes = 0;
		else if (record->strikes < MAX_STRIKES)
			record->strikes++;
		record->turns_left = (uint8_t)(1U << 2 * record->strikes);
	}
	record->pass = pass;
	return !--record->turns_left;
}

bool slat_backoff_is_due(struct slat_backoff *backoff, const struct slat_table *table,
			 uint16_t pass, unsigned int ratio)
{
	const unsigned int window = (unsigned int)slat_min(ratio, MAX_WINDOW);
	const uint64_t hash = ((table->gpa >> 12) + table->level) * GOLDEN_RATIO;
	const uint32_t tag = (uint32_t)(hash >> 24) | 1;
	struct slat_backoff_record *set =
		backoff->sets[hash / (~(uint64_t)0 / SLAT_BACKOFF_SETS + 1)];
	struct slat_backoff_record *record;

	for (unsigned int way = 0; way < SLAT_BACKOFF_WAYS; way++)
		if (set[way].tag == tag)
			return take_turn(&set[way], table, pass, window);

	record = make_room(set, pass, window);
	if (record)
		*record = (struct slat_backoff_record){ .tag = tag, .pass = pass };
	return true;
}
