/* SPDX-License-Identifier: MIT */
#include "tree/nx_list.h"

#include "tree/pte.h"

static void append(struct slat_nx_list *nx_list, struct slat_table *table)
{
	table->previous = nx_list->newest;
	table->next = NULL;
	*(nx_list->newest ? &nx_list->newest->next : &nx_list->oldest) = table;
	nx_list->newest = table;
}

static void cut_out(struct slat_nx_list *nx_list, const struct slat_table *table)
{
	*(table->previous ? &table->previous->next : &nx_list->oldest) = table->next;
	*(table->next ? &table->next->previous : &nx_list->newest) = table->previous;
}

static void send_to_back(struct slat_nx_list *nx_list, struct slat_table *table)
{
	cut_out(nx_list, table);
	append(nx_list, table);
}

/* Pairs with the acquire in slat_nx_state(): whoever sees SLAT_NX_NONE may reuse the links. */
static void set_nx_state(struct slat_table *table, enum slat_nx_state state)
{
	__atomic_store_n(&table->mark, (uint8_t)state, __ATOMIC_RELEASE);
}

static void add_to_count(struct slat_tree *tree, int change)
{
	__atomic_store_n(&tree->nx_list.count, tree->nx_list.count + (size_t)change,
			 __ATOMIC_RELAXED);
	if (tree->observer && tree->observer->count_nx_tables)
		tree->observer->count_nx_tables(tree->host.context, change);
}

/* The table above @table, if a leaf could take its place; or NULL. */
static struct slat_table *parent_of(const struct slat_tree *tree, const struct slat_table *table)
{
	struct slat_pte_ref pte;

	if (table->level + 2U > tree->max_leaf_level)
		return NULL;
	pte = slat_find_pte(tree, table->gpa, table->level + 2U);
	if (!slat_is_table(&tree->format, pte.entry, pte.level))
		return NULL;
	return slat_table_below(tree, pte.entry);
}

void slat_nx_list_add(struct slat_tree *tree, struct slat_table *table)
{
	struct slat_nx_list *nx_list = &tree->nx_list;
	struct slat_table *parent = parent_of(tree, table);

	slat_nx_list_lock(tree);
	/*
	 * The table is already linked, so a merge may have unlinked it again. That sets
	 * SLAT_NX_NONE under this lock, which keeps a table that is about to be freed off the list.
	 */
	if (slat_nx_state(table) == SLAT_NX_PENDING) {
		table->marked_in_pass = nx_list->pass;
		append(nx_list, table);
		set_nx_state(table, SLAT_NX_LISTED);
		add_to_count(tree, 1);
		/* It can only be merged after its children, so its turn comes after theirs. */
		if (parent && slat_nx_state(parent) == SLAT_NX_LISTED)
			send_to_back(nx_list, parent);
	}
	slat_nx_list_unlock(tree);
}

bool slat_nx_list_remove(struct slat_tree *tree, struct slat_table *table)
{
	enum slat_nx_state state = slat_nx_state(table);

	if (state == SLAT_NX_NONE)
		return false;

	slat_nx_list_lock(tree);
	state = slat_nx_state(table);
	if (state == SLAT_NX_LISTED) {
		cut_out(&tree->nx_list, table);
		add_to_count(tree, -1);
	}
	if (state != SLAT_NX_NONE)
		set_nx_state(table, SLAT_NX_NONE);
	slat_nx_list_unlock(tree);
	return state != SLAT_NX_NONE;
}

struct slat_table *slat_nx_list_rotate(struct slat_tree *tree)
{
	struct slat_table *table = tree->nx_list.oldest;

	if (table)
		send_to_back(&tree->nx_list, table);
	return table;
}

const char *slat_nx_list_check(const struct slat_tree *tree, int64_t reachable)
{
	const struct slat_table *previous = NULL;
	size_t length = 0;

	for (const struct slat_table *table = tree->nx_list.oldest; table; table = table->next) {
		struct slat_pte_ref pte;

		if (table->previous != previous || slat_nx_state(table) != SLAT_NX_LISTED)
			return "the list of marked tables is broken";
		if (!slat_find_link(tree, table, &pte))
			return "a table on the list of marked ones is not reachable";
		previous = table;
		length++;
	}
	if (previous != tree->nx_list.newest || length != tree->nx_list.count)
		return "the count of marked tables is not the length of their list";
	return length == (size_t)reachable ? NULL : "a marked table is not on the list";
}
