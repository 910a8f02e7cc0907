/* SPDX-License-Identifier: MIT */
#include "aging.h"

#include <string.h>

#include "format/format.h"
#include "hardware/check.h"

/* A group of entries on either side. */
#define MARGIN_PAGES 64U
#define GUARD UINT64_C(0xa5a5a5a5a5a5a5a5)

static struct prediction {
	struct slat_range range;
	unsigned int flags;
	const uint64_t *only;
	bool any_young;
	uint64_t young[MAX_AGED_WORDS];
	size_t count, compared;
} predicted;

/* As they must be afterwards. */
static struct leaf leaves[MAX_AGED_PAGES + 2 * MARGIN_PAGES];

void age_with(struct slat_range range, unsigned int flags, struct slat_aging *aging)
{
	me->aging_without_flush = !(flags & SLAT_AGE_FLUSH);
	assert_ok(machine.vm ? slat_vm_age(me->agent, range, flags, aging)
			     : LOCKLESS(slat_age(me->worker, range, flags, aging)));
	me->aging_without_flush = false;
}

bool is_below_idle_table(uint64_t gpa)
{
	for (const struct frame *frame = machine.root;;) {
		const uint64_t entry = frame->entries[index_at(gpa, frame->level)];
		const struct decoded decoded = arch->decode(entry, frame->level);

		if (decoded.kind != ENTRY_TABLE)
			return false;
		if (arch->table_accessed_bit &&
		    !(entry & (arch->table_accessed_bit | arch_format()->table_unaged)))
			return true;
		frame = frame_at(decoded.address);
	}
}

static void predict(const struct leaf *leaf, void *context)
{
	const uint64_t start = predicted.range.start.value, end = start + predicted.range.bytes;
	struct leaf *after = &leaves[predicted.count++];

	(void)context;
	*after = *leaf;
	if (!leaf->state.accessed ||
	    ((predicted.flags & SLAT_AGE_SKIP_IDLE) && is_below_idle_table(leaf->gpa)))
		return;
	for (uint64_t gpa = leaf->gpa > start ? leaf->gpa : start;
	     gpa < end && gpa < leaf->gpa + span(leaf->level); gpa += PAGE) {
		const uint64_t bit = (gpa - start) / PAGE;

		if (counts_as_young(leaf)) {
			predicted.any_young = true;
			set_bit(predicted.young, bit);
		}
		if ((predicted.flags & SLAT_AGE_TEST_ONLY) ||
		    (predicted.only && !has_bit(predicted.only, bit)))
			continue;
		after->state.accessed = false;
		if (!arch->accessed_bit)
			after->state.allowed = 0;
	}
}

static void compare(const struct leaf *leaf, void *context)
{
	const struct leaf *wanted = &leaves[predicted.compared++];

	(void)context;
	require(leaf->gpa == wanted->gpa && leaf->hpa == wanted->hpa &&
			leaf->level == wanted->level && leaf->state.dirty == wanted->state.dirty &&
			leaf->state.granted == wanted->state.granted &&
			leaf->state.allowed == wanted->state.allowed,
		"aging changed more than the age of %#" PRIx64, leaf->gpa);
	require(leaf->state.accessed == wanted->state.accessed, "%#" PRIx64 " should be %s",
		leaf->gpa, wanted->state.accessed ? "young" : "old");
}

void expect_exact_aging(struct slat_range range, unsigned int flags, const uint64_t *only,
			bool wants_bitmap)
{
	const size_t words = (range.bytes / PAGE + 63) / 64, bytes = words * sizeof(uint64_t);
	const struct slat_range around = SLAT_RANGE(range.start.value - MARGIN_PAGES * PAGE,
						    range.bytes + MARGIN_PAGES * PAGE * 2);
	uint64_t guarded[MAX_AGED_WORDS + 2];
	/* Of just the right size, so that ASan sees a read past either end. */
	uint64_t *tight = only ? malloc(bytes) : NULL;
	struct slat_aging aging = { tight, wants_bitmap ? &guarded[1] : NULL, false };

	require(words <= MAX_AGED_WORDS, "raise MAX_AGED_PAGES");
	if (tight)
		memcpy(tight, only, bytes);
	for (size_t word = 0; word < words + 2; word++)
		guarded[word] = GUARD;
	predicted = (struct prediction){ .range = range, .flags = flags, .only = only };
	visit_leaves(around, predict, NULL);

	aging.any_young = !predicted.any_young;
	age_with(range, flags, &aging);
	free(tight);

	assert_int_equal(aging.any_young, predicted.any_young);
	if (wants_bitmap)
		assert_memory_equal(aging.young, predicted.young, bytes);
	assert_true(guarded[0] == GUARD && guarded[words + 1] == GUARD);
	visit_leaves(around, compare, NULL);
	assert_int_equal(predicted.compared, predicted.count);
}
