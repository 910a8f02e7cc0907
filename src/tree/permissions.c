/* SPDX-License-Identifier: MIT */
/* Changing what a range is granted. */
#include "tree/arguments.h"
#include "tree/flush.h"
#include "tree/link.h"
#include "tree/maintain.h"
#include "tree/walk.h"

/* The leaf at @place, granted @permissions. Its age, dirty state and write-protection stay. */
static uint64_t with_permissions(const struct slat_tree *tree, const struct slat_place *place,
				 unsigned int permissions, unsigned int flags)
{
	const struct slat_format *format = &tree->format;
	uint64_t leaf = slat_made_young(format, place->entry);

	leaf = slat_turn_off(format, leaf, format->read | format->may_execute);
	if (permissions & SLAT_READ)
		leaf = slat_turn_on(format, leaf, format->read);
	if (permissions & SLAT_EXECUTE)
		leaf = slat_turn_on(format, leaf, format->may_execute);

	if (!(permissions & SLAT_WRITE))
		leaf = slat_turn_off(format, leaf,
				     format->write | format->fast_write | format->may_write);
	else if (flags & SLAT_PERMISSIONS_LOGGED)
		leaf = slat_turn_on(format, leaf, format->may_write);
	else if (!slat_may_write(format, leaf))
		leaf = slat_turn_on(format, leaf, format->may_write | slat_writable_flags(format));

	leaf = slat_sized(format, slat_parked(format, leaf), place->level, tree->nx_huge_pages);
	return slat_as_old_as(format, leaf, place->entry);
}

static bool gains_access(const struct slat_format *format, uint64_t before, uint64_t after)
{
	const uint64_t access = slat_access_flags(format, SLAT_RWX);

	return slat_flags_on(format, after, access) & ~slat_flags_on(format, before, access);
}

/* Every change is flushed, a gain too: arm64 and RISC-V may remember the denial. */
static enum slat_result change_step(struct slat_walk *walk, unsigned int permissions)
{
	struct slat_worker *worker = walk->worker;

	for (unsigned int i = 0; i < walk->count; i++) {
		struct slat_place place = slat_step_place(walk, i);
		uint64_t leaf;

		if (!slat_is_present(&worker->tree->format, place.entry))
			continue;
		leaf = with_permissions(worker->tree, &place, permissions, walk->flags);
		if (leaf == place.entry)
			continue;

		if (!slat_step_is_inside(walk)) {
			enum slat_result result = slat_try_split(worker, &place, 0);

			return slat_link_can_go_on(result) ? SLAT_RETRY : result;
		}
		slat_maintain_for(worker, &place, leaf);
		if (!slat_try_change(worker, &place, leaf))
			return SLAT_RETRY;
		slat_gather_entry(worker, place.gpa, place.level, place.entry);
		if (gains_access(&worker->tree->format, place.entry, leaf))
			slat_gather_grant(worker, walk->place.gpa, slat_step_end(walk));
	}
	slat_walk_advance(walk);
	return SLAT_OK;
}

enum slat_result slat_set_permissions(struct slat_worker *worker, struct slat_range *range,
				      unsigned int permissions, unsigned int flags)
{
	enum slat_result result =
		slat_check_range(worker->tree, *range, flags, SLAT_PERMISSIONS_LOGGED);
	struct slat_walk walk;

	if (result == SLAT_OK)
		result = slat_check_leaf(worker->tree, permissions, SLAT_MEMORY_NORMAL);
	if (result != SLAT_OK)
		return result;

	slat_walk_begin(&walk, worker, *range, 0, flags);
	while (slat_link_can_go_on(result) && slat_walk_next(&walk))
		result = change_step(&walk, permissions);
	slat_walk_end(&walk);

	*range = slat_walk_rest(&walk);
	return result;
}
