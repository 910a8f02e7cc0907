/* SPDX-License-Identifier: MIT */
#include "tree/marks.h"

#include "tree/backoff.h"
#include "tree/descend.h"

static void lock_marks(struct slat_tree *tree)
{
	slat_pause_before(SLAT_TOUCH_MARKS_LOCK, tree);
	slat_spin_lock(&tree->marks.lock, &tree->host);
}

static void append(struct slat_marks *marks, struct slat_table *table)
{
	table->previous = marks->newest;
	table->next = NULL;
	*(marks->newest ? &marks->newest->next : &marks->oldest) = table;
	marks->newest = table;
}

static void cut_out(struct slat_marks *marks, const struct slat_table *table)
{
	*(table->previous ? &table->previous->next : &marks->oldest) = table->next;
	*(table->next ? &table->next->previous : &marks->newest) = table->previous;
}

static void send_to_back(struct slat_marks *marks, struct slat_table *table)
{
	cut_out(marks, table);
	append(marks, table);
}

/* Releases, in partnership with slat_mark_of(): whoever sees no mark may reuse the links. */
static void set_mark(struct slat_table *table, enum slat_mark mark)
{
	__atomic_store_n(&table->mark, (uint8_t)mark, __ATOMIC_RELEASE);
}

static void add_to_count(struct slat_tree *tree, int change)
{
	__atomic_store_n(&tree->marks.count, tree->marks.count + (size_t)change, __ATOMIC_RELAXED);
	if (tree->observer && tree->observer->count_marked)
		tree->observer->count_marked(tree->host.context, change);
}

/* The table above @table, if a leaf could take its place; or NULL. */
static struct slat_table *parent_of(const struct slat_tree *tree, const struct slat_table *table)
{
	struct slat_place place;

	if (table->level + 2U > tree->max_leaf_level)
		return NULL;
	place = slat_descend(tree, table->gpa, table->level + 2U);
	if (!slat_is_table(&tree->format, place.entry, place.level))
		return NULL;
	return slat_table_below(tree, place.entry);
}

void slat_list_marked(struct slat_tree *tree, struct slat_table *table)
{
	struct slat_marks *marks = &tree->marks;
	struct slat_table *parent = parent_of(tree, table);

	lock_marks(tree);
	if (slat_mark_of(table) == SLAT_MARK_PENDING) {
		table->marked_in_pass = marks->pass;
		append(marks, table);
		set_mark(table, SLAT_MARK_LISTED);
		add_to_count(tree, 1);
		/* It can only be merged after its children, so its turn comes after theirs. */
		if (parent && slat_mark_of(parent) == SLAT_MARK_LISTED)
			send_to_back(marks, parent);
	}
	slat_spin_unlock(&marks->lock);
}

bool slat_unmark(struct slat_tree *tree, struct slat_table *table)
{
	enum slat_mark mark = slat_mark_of(table);

	if (mark == SLAT_UNMARKED)
		return false;

	lock_marks(tree);
	mark = slat_mark_of(table);
	if (mark == SLAT_MARK_LISTED) {
		cut_out(&tree->marks, table);
		add_to_count(tree, -1);
	}
	if (mark != SLAT_UNMARKED)
		set_mark(table, SLAT_UNMARKED);
	slat_spin_unlock(&tree->marks.lock);
	return mark != SLAT_UNMARKED;
}

size_t slat_begin_pass(struct slat_tree *tree, unsigned int ratio)
{
	size_t tables;

	lock_marks(tree);
	tree->marks.pass++;
	tables = tree->marks.count;
	slat_spin_unlock(&tree->marks.lock);
	return (tables + ratio - 1) / ratio;
}

struct slat_table *slat_next_turn(struct slat_tree *tree, unsigned int ratio, bool *due)
{
	struct slat_marks *marks = &tree->marks;
	struct slat_table *table;

	lock_marks(tree);
	table = marks->oldest;
	if (table) {
		send_to_back(marks, table);
		*due = !ratio || !marks->backoff ||
		       slat_backoff_is_due(marks->backoff, table, marks->pass, ratio);
	}
	slat_spin_unlock(&marks->lock);
	return table;
}

const char *slat_check_marks(const struct slat_tree *tree, int64_t reachable)
{
	const struct slat_table *previous = NULL;
	size_t length = 0;

	for (const struct slat_table *table = tree->marks.oldest; table; table = table->next) {
		struct slat_place place;

		if (table->previous != previous || slat_mark_of(table) != SLAT_MARK_LISTED)
			return "the list of marked tables is broken";
		if (!slat_find_link(tree, table, &place))
			return "a table on the list of marked ones is not reachable";
		previous = table;
		length++;
	}
	if (previous != tree->marks.newest || length != tree->marks.count)
		return "the count of marked tables is not the length of their list";
	return length == (size_t)reachable ? NULL : "a marked table is not on the list";
}
