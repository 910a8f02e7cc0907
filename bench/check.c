/* SPDX-License-Identifier: MIT */
#include "check.h"

#include "fail.h"
#include "hardware.h"
#include "shim/memory.h"

struct walk {
	const struct guest *guest;
	struct expected_tree expected;
	struct census seen;
};

static void check_leaf(struct walk *walk, uint64_t entry, unsigned int level, uint64_t page)
{
	const struct expected_tree *expected = &walk->expected;
	uint64_t judged = EPT_ADDRESS | EPT_RWX | EPT_TYPE | EPT_ACCESSED | EPT_DIRTY;
	uint64_t wanted = (FIRST_FRAME + page) << PAGE_SHIFT | EPT_RWX | EPT_WRITE_BACK |
			  EPT_ACCESSED | EPT_DIRTY;

	if (expected->unmapped || page >= walk->guest->pages)
		fail("page %#lx is mapped by %#lx, and should not be mapped", page, entry);
	if (level != expected->size)
		fail("page %#lx has a leaf of level %u, not %u", page, level, expected->size);
	if (expected->write_protected)
		wanted &= ~EPT_WRITE;
	if (expected->all_clean || (expected->clean && is_set(expected->clean, page)))
		wanted &= ~EPT_DIRTY;
	if (expected->all_old)
		wanted &= ~EPT_ACCESSED;
	if (expected->may_be_unused && !(entry & EPT_ACCESSED))
		wanted &= ~EPT_ACCESSED & (entry | ~EPT_DIRTY);
	if ((entry & judged) != wanted)
		fail("page %#lx has the leaf %#lx, not %#lx", page, entry & judged, wanted);
	walk->seen.leaves[level]++;
}

static void check_table(struct walk *walk, uint64_t address, unsigned int level, uint64_t page)
{
	const uint64_t *entries = find_table(walk->guest, address);

	if (!entries)
		fail("the table for page %#lx is at %#lx, which is not allocated", page, address);
	walk->seen.tables++;

	for (unsigned int i = 0; i < EPT_ENTRIES; i++, page += 1UL << (9 * level)) {
		uint64_t entry = entries[i];

		if (!(entry & EPT_RWX))
			continue;
		if (!level || entry & EPT_HUGE)
			check_leaf(walk, entry, level, page);
		else if ((entry & (EPT_RWX | EPT_RESERVED_IN_TABLE_ENTRY)) != EPT_RWX)
			fail("page %#lx lies under the bad table entry %#lx", page, entry);
		else
			check_table(walk, entry & EPT_ADDRESS, level - 1, page);
	}
}

void check_tree(const struct guest *guest, struct expected_tree expected)
{
	int64_t leaves = expected.unmapped ? 0 : (int64_t)(guest->pages / pages_in(expected.size));
	struct walk walk = { .guest = guest, .expected = expected };
	struct census claimed;

	check_table(&walk, guest->side->root(guest->vm), ROOT_LEVEL, 0);
	if (walk.seen.leaves[expected.size] != leaves)
		fail("the tables hold %ld leaves, not %ld", walk.seen.leaves[expected.size],
		     leaves);

	claimed = guest->side->census ? guest->side->census(guest->vm) : walk.seen;
	for (enum leaf_size size = LEAF_4K; size < LEAF_SIZES; size++)
		if (claimed.leaves[size] != walk.seen.leaves[size])
			fail("the statistics count %ld leaves of level %u, but there are %ld",
			     claimed.leaves[size], size, walk.seen.leaves[size]);
	if (claimed.tables != walk.seen.tables)
		fail("the statistics count %ld tables, but there are %ld", claimed.tables,
		     walk.seen.tables);
}

struct tally every_leaf(const struct guest *guest, enum leaf_size size)
{
	uint64_t leaves = guest->pages / pages_in(size);

	return (struct tally){ leaves,
			       leaves * FIRST_FRAME + leaves * (leaves - 1) / 2 * pages_in(size) };
}

struct tally pages_in_bitmap(const struct guest *guest, const uint64_t *bitmap)
{
	struct tally tally = NO_PAGES;

	for (uint64_t page = 0; page < guest->pages; page++) {
		uint64_t bit = is_set(bitmap, page);

		tally.pages += bit;
		tally.frame_sum += bit * (FIRST_FRAME + page);
	}
	return tally;
}

static void check_tally(const struct guest *guest, const char *state, struct tally reported,
			struct tally expected)
{
	if (reported.pages != expected.pages)
		fail("reported %lu pages as %s, not %lu", reported.pages, state, expected.pages);
	if (guest->rehearsal && reported.frame_sum != expected.frame_sum)
		fail("reported the wrong pages as %s", state);
}

void check_reported(const struct guest *guest, struct tally dirty, struct tally accessed)
{
	if (guest->side->reports == REPORTS_NEVER)
		dirty = accessed = NO_PAGES;
	check_tally(guest, "dirty", this_task.effects.dirty, dirty);
	check_tally(guest, "accessed", this_task.effects.accessed, accessed);
}

void check_faulted_in(struct guest *guest)
{
	check_tree(guest, (struct expected_tree){ .size = LEAF_4K });
	check_reported(guest, NO_PAGES, NO_PAGES);
}

void check_cleaned_are_reported(const struct guest *guest, struct tally cleaned)
{
	if (guest->side->reports != REPORTS_AT_REMOVAL) {
		check_reported(guest, cleaned, NO_PAGES);
		return;
	}
	check_reported(guest, NO_PAGES, NO_PAGES);
	guest->side->unmap(guest->vm);
	check_reported(guest, every_leaf(guest, LEAF_4K), every_leaf(guest, LEAF_4K));
}

void check_flushed(void)
{
	if (!this_task.effects.flushes)
		fail("took permissions or pages away without a flush");
}

void check_frame_sum(const struct guest *guest, enum leaf_size size, uint64_t frame_sum)
{
	if (frame_sum != every_leaf(guest, size).frame_sum)
		fail("look-ups returned the wrong frames");
}
