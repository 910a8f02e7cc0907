/* SPDX-License-Identifier: MIT */
/* The whole-tree checker. */
#include "tree/check.h"

#include "tree/expire.h"
#include "tree/marks.h"
#include "tree/visit.h"

struct check {
	const struct slat_tree *tree;
	slat_leaf_checker *checker;
	void *context;
	struct slat_problem *problem;
	struct slat_tree_counts found;
};

static const char *check_table_entry(const struct slat_tree *tree, const struct slat_place *place)
{
	const struct slat_format *format = &tree->format;
	const struct slat_table *table = slat_table_below(tree, place->entry);

	if ((place->entry ^ slat_table_entry(format, place->level, 0)) &
	    ~(format->address_mask | format->table_accessed))
		return "a table entry has stray bits";
	if (!table || table->entries != slat_entries_below(tree, place->entry))
		return "the host knows no table at a table entry's address";
	/* Each header names one place, so this also finds a table that is linked twice. */
	if (table->tree != tree || table->gpa != place->gpa || table->level + 1U != place->level)
		return "a table's header names another place";
	return table->disposal ? "a table that was unlinked is reachable" : NULL;
}

static bool has_known_type(const struct slat_format *format, uint64_t leaf)
{
	return (leaf & format->type_mask) ==
	       format->type_bits[slat_format_decode(format, leaf).type];
}

static const char *check_leaf(const struct slat_tree *tree, const struct slat_place *place)
{
	const struct slat_format *format = &tree->format;
	struct slat_leaf_state leaf = slat_format_decode(format, place->entry);
	uint64_t young = slat_made_young(format, place->entry);
	unsigned int allowed = slat_format_decode(format, young).allowed;

	if (place->level > tree->max_leaf_level)
		return "a leaf is larger than the tree allows";
	if (slat_offset_in(format, slat_address_of(format, place->entry), place->level))
		return "a huge leaf's host address is not aligned";
	if (!tree->new_leaf[leaf.type][leaf.granted] || !has_known_type(format, place->entry))
		return "a leaf has permissions or a type that the format cannot encode";
	if (allowed & ~leaf.granted)
		return "a leaf allows more than it was granted";
	if (young != slat_parked(format, young))
		return "a leaf is write-protected, but its dirty bit allows writing";
	if (young != slat_sized(format, young, place->level, tree->nx_huge_pages))
		return "a leaf's size or execute bit is wrong for its level";
	if (!format->hardware_sets_dirty && (allowed & SLAT_WRITE) && !leaf.dirty)
		return "a leaf is writable and clean, and hardware would not make it dirty";
	return NULL;
}

static void count_table(struct slat_tree_counts *found, const struct slat_table *table)
{
	found->tables++;
	found->remote_tables += table->remote;
	found->marked_tables += slat_mark_of(table) != SLAT_UNMARKED;
}

static bool check_entry(void *context, const struct slat_place *place)
{
	struct check *check = context;
	const struct slat_format *format = &check->tree->format;
	const char *what = NULL;

	if (slat_is_frozen(format, place->entry)) {
		what = "an entry is frozen, though nobody is changing it";
	} else if (slat_is_table(format, place->entry, place->level)) {
		what = check_table_entry(check->tree, place);
		if (!what)
			count_table(&check->found, slat_table_below(check->tree, place->entry));
	} else if (slat_is_present(format, place->entry)) {
		what = check_leaf(check->tree, place);
		if (!what && check->checker)
			what = check->checker(check->context, place);
		check->found.leaves[place->level]++;
	} else {
		what = "an entry is neither empty nor present";
	}

	if (what)
		*check->problem = (struct slat_problem){ what, SLAT_GPA(place->gpa), place->level,
							 place->entry };
	return !what;
}

enum slat_result slat_check_tree_and_leaves(struct slat_tree *tree, slat_leaf_checker *checker,
					    void *context, struct slat_problem *problem)
{
	struct check check = { tree, checker, context, problem, { .tables = 1 } };
	/* Tables that await a grace period may hold base pages that are still counted. */
	bool settled = !slat_expiring_tables(tree);
	struct slat_tree_counts counted = slat_tree_count(tree);
	const char *what;

	if (!slat_visit(tree, check_entry, &check))
		return SLAT_CORRUPT;

	if (counted.tables != check.found.tables ||
	    counted.remote_tables != check.found.remote_tables)
		what = "the count of tables is wrong";
	else
		what = slat_check_marks(tree, check.found.marked_tables);
	if (what) {
		*problem = (struct slat_problem){ .what = what };
		return SLAT_CORRUPT;
	}
	for (unsigned int level = settled ? 0 : 1; level < SLAT_MAX_LEVELS; level++) {
		if (counted.leaves[level] != check.found.leaves[level]) {
			*problem = (struct slat_problem){ .what = "the count of leaves is wrong",
							  .level = level };
			return SLAT_CORRUPT;
		}
	}
	return SLAT_OK;
}

enum slat_result slat_tree_check(struct slat_tree *tree, struct slat_problem *problem)
{
	return slat_check_tree_and_leaves(tree, NULL, NULL, problem);
}
