/* SPDX-License-Identifier: MIT */
/*
 * Aging needs no lock: it changes a leaf only by a compare-and-swap of that very leaf, so an entry
 * that was emptied stays empty and a dirty bit that hardware has just set stays set.
 */
#include "tree/arguments.h"
#include "tree/flush.h"
#include "tree/report.h"
#include "tree/walk.h"

/* Ages the step's entries. Returns false if its huge leaf changed first. */
static bool try_age_step(struct slat_walk *walk, bool *young)
{
	struct slat_worker *worker = walk->worker;
	const struct slat_format *format = &worker->tree->format;

	for (unsigned int i = 0; i < walk->count; i++) {
		struct slat_place place = slat_step_place(walk, i);

		while (slat_is_present(format, place.entry) && slat_is_young(format, place.entry)) {
			uint64_t leaf = slat_made_old(format, place.entry);

			*young = true;
			if (walk->flags & SLAT_AGE_TEST_ONLY)
				return true;

			if (slat_try_change(worker, &place, leaf)) {
				/* Only if the format's dirty flag is its write flag. */
				slat_report_if_cleaned(worker, &place, leaf);
				if (walk->flags & SLAT_AGE_FLUSH)
					slat_gather_entry(worker, place.gpa, place.level, leaf);
				break;
			}
			if (place.level)
				return false;
			place.entry = slat_read(place.slot);
		}
	}
	return true;
}

enum slat_result slat_age(struct slat_worker *worker, struct slat_range range, unsigned int flags,
			  bool *young)
{
	enum slat_result result =
		slat_check_range(worker->tree, range, flags, SLAT_AGE_TEST_ONLY | SLAT_AGE_FLUSH);
	struct slat_walk walk;

	if (result != SLAT_OK)
		return result;

	*young = false;
	slat_walk_begin(&walk, worker, range, 0, flags);
	while (!(*young && (flags & SLAT_AGE_TEST_ONLY)) && slat_walk_next(&walk))
		if (try_age_step(&walk, young))
			slat_walk_advance(&walk);
	slat_walk_end(&walk);
	return SLAT_OK;
}
