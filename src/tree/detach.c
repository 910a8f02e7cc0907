/* SPDX-License-Identifier: MIT */
#include "tree/detach.h"

#include "tree/descend.h"
#include "tree/expire.h"
#include "tree/flush.h"
#include "tree/marks.h"
#include "tree/report.h"

static void add_to_batch(struct slat_worker *worker, uint64_t table_entry, unsigned int disposal)
{
	struct slat_table *table = slat_table_below(worker->tree, table_entry);
	struct slat_batch *batch = &worker->detached;

	slat_note_new_shape(worker->tree);
	slat_unmark(worker->tree, table);
	table->disposal = (uint8_t)disposal;
	table->counted_leaves = 0;
	table->next = NULL;
	if (batch->first)
		batch->last->next = table;
	else
		batch->first = table;
	batch->last = table;
	batch->count++;
}

bool slat_try_detach(struct slat_worker *worker, const struct slat_place *place)
{
	if (!slat_try_change(worker, place, worker->tree->format.empty))
		return false;
	slat_gather_entry(worker, place->gpa, place->level, place->entry);
	add_to_batch(worker, place->entry, 0);
	return true;
}

bool slat_try_drop(struct slat_worker *worker, const struct slat_place *place)
{
	if (!slat_try_break_and_make(worker, place, worker->tree->format.empty))
		return false;
	add_to_batch(worker, place->entry, SLAT_DISPOSE_RACING);
	return true;
}

bool slat_try_collapse(struct slat_worker *worker, const struct slat_place *place, uint64_t leaf,
		       bool full)
{
	/* No shared operation removes a base page, but one may split a huge leaf. */
	unsigned int disposal = full && place->level == 1 ? SLAT_DISPOSE_FULL : SLAT_DISPOSE_RACING;

	if (!slat_try_resize(worker, place, leaf))
		return false;
	if (slat_is_dirty(&worker->tree->format, leaf))
		disposal |= SLAT_DISPOSE_QUIETLY;
	slat_count_leaves(worker, place->level, 1);
	add_to_batch(worker, place->entry, disposal);
	return true;
}

static void dispose_of_group(struct slat_worker *worker, struct slat_table *table,
			     const struct slat_group *group)
{
	unsigned int leaves;

	if (table->disposal & SLAT_DISPOSE_QUIETLY) {
		leaves = slat_read_group(&worker->tree->format, group).leaves;
		slat_count_leaves(worker, group->level, -(int64_t)leaves);
	} else {
		leaves = slat_report_removed(worker, group);
	}
	table->counted_leaves = (uint16_t)(table->counted_leaves + leaves);
}

static struct slat_group group_at(const struct slat_format *format, const struct slat_table *table,
				  unsigned int first)
{
	return (struct slat_group){
		.entries = &table->entries[first],
		.count = slat_group_size(slat_entries_in(format, table->level), first),
		.level = table->level,
		.gpa = table->gpa + first * slat_span(format, table->level),
	};
}

/*
 * For tables that can have children, or that are watched. Freezing the entries of an upper table
 * keeps a fault that is still inside from linking a child that nobody would see. That is one atomic
 * operation for each 512 pages or more.
 */
static SLAT_NOINLINE void dispose_entry_by_entry(struct slat_worker *worker,
						 struct slat_table *table)
{
	const struct slat_tree *tree = worker->tree;
	const struct slat_format *format = &tree->format;
	unsigned int count = slat_entries_in(format, table->level);
	bool freeze = (table->disposal & SLAT_DISPOSE_RACING) && table->level;
	uint64_t removed[SLAT_GROUP];

	for (unsigned int first = 0; first < count; first += SLAT_GROUP) {
		struct slat_group group = group_at(format, table, first);

		for (unsigned int i = 0; i < group.count; i++) {
			uint64_t *slot = &table->entries[first + i];
			uint64_t entry =
				freeze ? slat_take(tree, slot, format->frozen) : slat_read(slot);

			if (slat_is_present(format, entry))
				slat_tell_watcher(worker,
						  group.gpa + i * slat_span(format, group.level),
						  group.level, entry, format->empty);
			if (slat_is_table(format, entry, table->level)) {
				add_to_batch(worker, entry, table->disposal);
				entry = format->empty;
			}
			removed[i] = entry;
		}
		group.entries = removed;
		dispose_of_group(worker, table, &group);
	}
}

static void dispose_of_base_pages(struct slat_worker *worker, struct slat_table *table,
				  const uint64_t *upcoming)
{
	const struct slat_format *format = &worker->tree->format;
	unsigned int count = slat_entries_in(format, 0);

	if (table->disposal == (SLAT_DISPOSE_FULL | SLAT_DISPOSE_QUIETLY)) {
		slat_count_leaves(worker, 0, -(int64_t)count);
		return;
	}

	for (unsigned int first = 0; first < count; first += SLAT_GROUP) {
		struct slat_group group = group_at(format, table, first);

		/* Hardware does not prefetch across pages, and every table is a page of its own. */
		for (unsigned int i = 0; upcoming && i < group.count; i += SLAT_LINE_ENTRIES)
			__builtin_prefetch(&upcoming[first + i], 0, 2);
		dispose_of_group(worker, table, &group);
	}
}

/* Another thread may have cleaned the huge leaf while CPUs could still write through the table. */
static bool has_dirty_stand_in(const struct slat_tree *tree, const struct slat_table *table)
{
	struct slat_place place = slat_descend(tree, table->gpa, table->level + 1U);

	return slat_is_leaf(&tree->format, place.entry, place.level) &&
	       slat_is_dirty(&tree->format, place.entry);
}

void slat_dispose_detached(struct slat_worker *worker, const uint64_t *upcoming)
{
	struct slat_tree *tree = worker->tree;
	struct slat_batch *batch = &worker->detached;

	if (!batch->first)
		return;
	slat_flush(worker);

	/* Children join the end of the list as they are found. */
	for (struct slat_table *table = batch->first; table; table = table->next) {
		slat_count(&worker->counts.remote_tables, -(int64_t)table->remote);
		if (tree->observer)
			tree->observer->unlinked(worker->caller, table);
		if ((table->disposal & SLAT_DISPOSE_QUIETLY) && !has_dirty_stand_in(tree, table))
			table->disposal &= (uint8_t)~SLAT_DISPOSE_QUIETLY;
		if (table->level || worker->watcher)
			dispose_entry_by_entry(worker, table);
		else
			dispose_of_base_pages(worker, table,
					      table->next ? table->next->entries : upcoming);
	}
	slat_count(&worker->counts.tables, -(int64_t)batch->count);

	__atomic_fetch_add(&tree->references, 1, __ATOMIC_RELAXED);
	slat_free_later(tree, batch->first);
	*batch = (struct slat_batch){ .count = 0 };
}
