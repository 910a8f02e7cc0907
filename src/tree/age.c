/* SPDX-License-Identifier: MIT */
/*
 * Aging needs no lock: it changes an entry only by a compare-and-swap of that very entry, so one
 * that was emptied stays empty and a dirty bit that hardware has just set stays set. In a table
 * that has been unlinked it changes nothing that matters, and it never touches a guest page.
 */
#include "tree/age.h"

#include "tree/arguments.h"
#include "tree/flush.h"
#include "tree/group.h"
#include "tree/recent.h"
#include "tree/walk.h"

#define PLAIN_PAGE SLAT_BIT(SLAT_PLAIN_SHIFT(0))

static uint64_t bit_of(const struct slat_format *format, const struct slat_aging_part *part,
		       uint64_t gpa)
{
	return part->first_bit + ((gpa - part->range.start.value) >> format->shift[0]);
}

/* Without an accessed bit: hides the leaves in @doomed, and returns which of all were young. */
static SLAT_NOINLINE uint64_t hide_group(struct slat_worker *worker, const struct slat_place *first,
					 unsigned int count, uint64_t doomed)
{
	const struct slat_format *format = &worker->tree->format;
	struct slat_place place = *first;
	uint64_t young = 0;

	for (unsigned int i = 0; i < count; i++, place.slot++, place.gpa += slat_span(format, 0)) {
		do {
			place.entry = slat_read(place.slot);
			if (!slat_is_present(format, place.entry) ||
			    !slat_is_young(format, place.entry))
				break;
			young |= SLAT_BIT(i);
		} while ((doomed & SLAT_BIT(i)) &&
			 !slat_try_change(worker, &place, slat_made_old(format, place.entry)));
	}
	return young;
}

/* Reads first, so that only young leaves cost a locked instruction. */
SLAT_INLINE uint64_t age_group(struct slat_worker *worker, const struct slat_place *first,
			       unsigned int count, uint64_t doomed)
{
	const struct slat_format *format = &worker->tree->format;
	uint64_t young;

	if (!format->accessed)
		return hide_group(worker, first, count, doomed);

	if (count == SLAT_GROUP)
		slat_prefetch_ahead(worker->tree, first->slot, first->gpa);
	young = slat_scan_group(format, first->slot, count, format->accessed);

	for (uint64_t spared = young & ~doomed; spared; spared &= spared - 1) {
		uint64_t entry = slat_peek(first->slot + slat_first_bit(spared));

		if (!slat_is_present(format, entry) || !slat_is_young(format, entry))
			young ^= spared & -spared;
	}
	return (young & ~doomed) | slat_turn_off_in_group(worker, first->slot, first->gpa,
							  young & doomed, format->accessed,
							  format->accessed);
}

/* Each group ends with a word of the bitmaps. */
static void age_base_pages(struct slat_worker *worker, const struct slat_aging_part *part,
			   struct slat_aging *aging, struct slat_place place, unsigned int count)
{
	const struct slat_format *format = &worker->tree->format;
	uint64_t bit = bit_of(format, part, place.gpa);

	for (const uint64_t end = bit + count; bit < end; bit = slat_next_word(bit)) {
		unsigned int size = (unsigned int)(slat_min(slat_next_word(bit), end) - bit);
		uint64_t next = place.gpa + size * slat_span(format, 0);
		uint64_t doomed = part->flags & SLAT_AGE_TEST_ONLY ? 0 : ~(uint64_t)0;
		uint64_t young;

		if (aging->only)
			doomed &= aging->only[bit / 64] >> bit % 64;
		young = age_group(worker, &place, size, doomed);

		aging->any_young |= young != 0;
		if (aging->young)
			aging->young[bit / 64] |= young << bit % 64;
		if ((part->flags & SLAT_AGE_FLUSH) && (young & doomed))
			slat_gather(worker, place.gpa, next, 0);
		place.slot += size;
		place.gpa = next;
	}
}

/* Returns false if the leaf changed first. */
static bool try_age_huge_leaf(const struct slat_walk *walk, const struct slat_aging_part *part,
			      struct slat_aging *aging)
{
	struct slat_worker *worker = walk->worker;
	const struct slat_format *format = &worker->tree->format;
	const struct slat_place *place = &walk->place;
	const uint64_t end = bit_of(format, part, slat_min(slat_step_end(walk), walk->end));
	bool doomed = !aging->only;

	if (!slat_is_young(format, place->entry))
		return true;

	aging->any_young = true;
	for (uint64_t bit = bit_of(format, part, place->gpa);
	     (aging->young || !doomed) && bit < end; bit = slat_next_word(bit)) {
		if (aging->young)
			aging->young[bit / 64] |= slat_word_part(bit, end);
		doomed = doomed || (aging->only[bit / 64] & slat_word_part(bit, end));
	}

	if (!doomed || (part->flags & SLAT_AGE_TEST_ONLY))
		return true;
	if (!slat_try_change(worker, place, slat_made_old(format, place->entry)))
		return false;
	if (part->flags & SLAT_AGE_FLUSH)
		slat_gather_entry(worker, place->gpa, place->level, place->entry);
	return true;
}

/*
 * Returns true to pass over the table. Its entry ages before its leaves do, so that a walk through
 * it which comes too late for this call marks it again.
 */
static bool is_idle_or_enter(struct slat_walk *walk, const struct slat_aging *aging)
{
	struct slat_worker *worker = walk->worker;
	const struct slat_place *place = &walk->place;
	const uint64_t accessed = worker->tree->format.table_accessed;

	if (!(place->entry & accessed))
		return true;

	if (slat_step_is_inside(walk) && !aging->only && !(walk->flags & SLAT_AGE_TEST_ONLY)) {
		if (!slat_try_change(worker, place, place->entry & ~accessed))
			return false;
		if (walk->flags & SLAT_AGE_FLUSH)
			slat_gather_entry(worker, place->gpa, place->level, place->entry);
	}
	walk->floor = place->level - 1;
	return false;
}

/* Returns whether the step is done. */
static bool age_step(struct slat_walk *walk, const struct slat_aging_part *part,
		     struct slat_aging *aging)
{
	const struct slat_format *format = &walk->worker->tree->format;
	const struct slat_place *place = &walk->place;

	if (!place->level)
		age_base_pages(walk->worker, part, aging, *place, walk->count);
	else if (slat_is_table(format, place->entry, place->level))
		return is_idle_or_enter(walk, aging);
	else if (slat_is_present(format, place->entry))
		return try_age_huge_leaf(walk, part, aging);
	return true;
}

static SLAT_NOINLINE void age_by_walking(struct slat_worker *worker,
					 const struct slat_aging_part *part,
					 struct slat_aging *aging)
{
	const struct slat_tree *tree = worker->tree;
	const bool skips = (part->flags & SLAT_AGE_SKIP_IDLE) && tree->format.table_accessed;
	struct slat_walk walk;

	slat_walk_begin(&walk, worker, part->range, skips ? slat_top_level(tree) : 0, part->flags);
	while (!slat_aging_is_settled(aging, part->flags) && slat_walk_next(&walk)) {
		if (slat_walk_has_yielded_here(&walk) && part->is_current &&
		    !part->is_current(part))
			break;
		if (!age_step(&walk, part, aging))
			continue;
		slat_walk_advance(&walk);
		/* Stop at each table that the walk has not entered yet. */
		if (skips)
			walk.floor = walk.place.level;
	}
	slat_walk_end(&walk);
}

/* A batch mostly lies in one last-level table, and then needs no more of a walk than a look-up. */
void slat_age_part(struct slat_worker *worker, const struct slat_aging_part *part,
		   struct slat_aging *aging)
{
	const struct slat_tree *tree = worker->tree;
	const uint64_t gpa = part->range.start.value;
	const uint64_t pages = part->range.bytes >> tree->format.shift[0];

	if (pages <= SLAT_YIELD_ENTRIES && !(part->flags & SLAT_AGE_SKIP_IDLE) &&
	    (gpa ^ (gpa + part->range.bytes - 1)) <= tree->offset_mask[1]) {
		const struct slat_place place = slat_descend(tree, gpa, 0);

		if (!place.level) {
			age_base_pages(worker, part, aging, place, (unsigned int)pages);
			if (!(part->flags & SLAT_DEFER_FLUSH))
				slat_flush(worker);
			return;
		}
	}
	age_by_walking(worker, part, aging);
}

static SLAT_NOINLINE enum slat_result age_any(struct slat_worker *worker, struct slat_range range,
					      unsigned int flags, struct slat_aging *aging)
{
	enum slat_result result = slat_check_range(worker->tree, range, flags, SLAT_AGE_FLAGS);

	if (result == SLAT_OK) {
		slat_aging_reset(aging, range.bytes >> worker->tree->format.shift[0]);
		slat_age_part(worker, &(struct slat_aging_part){ .range = range, .flags = flags },
			      aging);
	}
	return result;
}

/* One page of a plain tree, with no bitmap and no flush. */
SLAT_INLINE enum slat_result age_page_in(uint64_t *entries, struct slat_worker *worker,
					 uint64_t gpa, struct slat_aging *aging)
{
	if (slat_likely(entries &&
			slat_try_age_leaf(&worker->tree->format, &entries[slat_plain_index(gpa, 0)],
					  &aging->any_young)))
		return SLAT_OK;
	return age_any(worker, SLAT_RANGE(gpa, PLAIN_PAGE), SLAT_NO_YIELD, aging);
}

static SLAT_NOINLINE enum slat_result age_page_elsewhere(struct slat_worker *worker, uint64_t gpa,
							 struct slat_aging *aging)
{
	return age_page_in(slat_find_and_remember_table(worker, gpa), worker, gpa, aging);
}

/*
 * A memory manager mostly asks about one page, so that case runs straight through. It makes no call
 * that returns, and so has no registers to save: a locked instruction waits for every store.
 */
enum slat_result slat_age(struct slat_worker *worker, struct slat_range range, unsigned int flags,
			  struct slat_aging *aging)
{
	const uint64_t gpa = range.start.value;
	uint64_t *entries;

	if (slat_unlikely(range.bytes != PLAIN_PAGE || gpa % PLAIN_PAGE || flags > SLAT_NO_YIELD ||
			  ((uintptr_t)aging->only | (uintptr_t)aging->young |
			   (uintptr_t)worker->watcher | worker->flush.end) ||
			  gpa >= worker->tree->plain_gpa_limit))
		return age_any(worker, range, flags, aging);

	entries = slat_remembered_table(worker, gpa);
	if (slat_unlikely(!entries))
		return age_page_elsewhere(worker, gpa, aging);
	return age_page_in(entries, worker, gpa, aging);
}
