/* SPDX-License-Identifier: MIT */
#include "vm/invalidations.h"

#include "bits.h"

static void store(uint64_t *field, uint64_t value)
{
	__atomic_store_n(field, value, __ATOMIC_RELAXED);
}

static uint64_t load(const uint64_t *field)
{
	return __atomic_load_n(field, __ATOMIC_RELAXED);
}

static void store_range(struct slat_host_range *field, struct slat_host_range range)
{
	store(&field->start, range.start);
	store(&field->end, range.end);
}

static bool overlaps(const struct slat_host_range *field, struct slat_host_range range)
{
	return load(&field->start) < range.end && range.start < load(&field->end);
}

void slat_invalidation_open(struct slat_invalidations *invalidations, struct slat_host_range range)
{
	if (invalidations->listed < SLAT_EXACT_INVALIDATIONS) {
		store_range(&invalidations->open[invalidations->listed], range);
		store(&invalidations->listed, invalidations->listed + 1);
		return;
	}

	if (invalidations->unlisted) {
		range.start = slat_min(range.start, invalidations->hull.start);
		range.end = slat_max(range.end, invalidations->hull.end);
	}
	store_range(&invalidations->hull, range);
	store(&invalidations->unlisted, invalidations->unlisted + 1);
}

static bool forget_open(struct slat_invalidations *invalidations, struct slat_host_range range)
{
	for (uint64_t i = 0; i < invalidations->listed; i++) {
		struct slat_host_range *open = &invalidations->open[i];

		if (open->start == range.start && open->end == range.end) {
			store_range(open, invalidations->open[invalidations->listed - 1]);
			store(&invalidations->listed, invalidations->listed - 1);
			return true;
		}
	}

	if (!invalidations->unlisted || range.start < invalidations->hull.start ||
	    range.end > invalidations->hull.end)
		return false;
	store(&invalidations->unlisted, invalidations->unlisted - 1);
	return true;
}

bool slat_invalidation_close(struct slat_invalidations *invalidations, struct slat_host_range range)
{
	uint64_t sequence = invalidations->sequence;

	if (!forget_open(invalidations, range))
		return false;
	store_range(&invalidations->ended[sequence % SLAT_REMEMBERED_INVALIDATIONS], range);
	__atomic_store_n(&invalidations->sequence, sequence + 1, __ATOMIC_RELEASE);
	return true;
}

bool slat_is_being_invalidated(const struct slat_invalidations *invalidations,
			       struct slat_host_range range)
{
	for (uint64_t i = load(&invalidations->listed); i--;)
		if (overlaps(&invalidations->open[i], range))
			return true;
	return load(&invalidations->unlisted) && overlaps(&invalidations->hull, range);
}

bool slat_was_invalidated(const struct slat_invalidations *invalidations,
			  struct slat_host_range range, uint64_t sequence)
{
	if (slat_history_is_lost(invalidations, sequence))
		return true;
	for (; sequence != invalidations->sequence; sequence++)
		if (overlaps(&invalidations->ended[sequence % SLAT_REMEMBERED_INVALIDATIONS],
			     range))
			return true;
	return slat_is_being_invalidated(invalidations, range);
}
