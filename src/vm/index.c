/* SPDX-License-Identifier: MIT */
/* Updating and searching the memslot index. */
#include "vm/index.h"

/* An AVL tree that is any higher has at least 46,367 nodes. */
#define MAX_INDEX_HEIGHT 21U
_Static_assert(SLAT_MAX_SLOTS < 46367, "raise MAX_INDEX_HEIGHT");

/* The links that lead from the root towards a node. */
struct index_path {
	struct slat_extent **links[MAX_INDEX_HEIGHT];
	unsigned int length;
};

static bool comes_after(const struct slat_extent *one, const struct slat_extent *other)
{
	return one->start != other->start ? one->start > other->start : one->gpa > other->gpa;
}

static unsigned int height_of(const struct slat_extent *node)
{
	return node ? node->height : 0;
}

static void update_height_and_end(struct slat_extent *node)
{
	node->height = 1;
	node->subtree_end = node->end;
	for (unsigned int side = 0; side < 2; side++) {
		const struct slat_extent *child = node->child[side];

		if (!child)
			continue;
		if (child->height >= node->height)
			node->height = child->height + 1;
		node->subtree_end = slat_max(node->subtree_end, child->subtree_end);
	}
}

/* Lifts the child on @side into the place of the node at @link. */
static void rotate(struct slat_extent **link, bool side)
{
	struct slat_extent *node = *link;
	struct slat_extent *lifted = node->child[side];

	node->child[side] = lifted->child[!side];
	lifted->child[!side] = node;
	*link = lifted;
	update_height_and_end(node);
	update_height_and_end(lifted);
}

/*
 * Rebalances @path bottom-up. Within its first @intact links, it stops at a subtree whose height
 * and end are unchanged, which spares most updates the cache misses further up.
 */
static void rebalance(struct index_path *path, unsigned int intact)
{
	while (path->length) {
		struct slat_extent **link = path->links[--path->length];
		struct slat_extent *node = *link;
		const bool side = height_of(node->child[1]) > height_of(node->child[0]);
		const struct slat_extent *taller = node->child[side];

		if (!taller || taller->height <= height_of(node->child[!side]) + 1) {
			const uint64_t subtree_end = node->subtree_end;
			const unsigned int height = node->height;

			update_height_and_end(node);
			if (path->length < intact && node->height == height &&
			    node->subtree_end == subtree_end)
				return;
			continue;
		}
		if (height_of(taller->child[!side]) > height_of(taller->child[side]))
			rotate(&node->child[side], !side);
		rotate(link, side);
	}
}

/* The link that holds @node, or the empty one where it belongs. @path gets those above it. */
static struct slat_extent **find_link(const struct slat_extent *node, struct slat_extent **link,
				      struct index_path *path)
{
	path->length = 0;
	for (; *link && *link != node; link = &(*link)->child[comes_after(node, *link)])
		path->links[path->length++] = link;
	return link;
}

static void insert_extent(struct slat_extent **root, struct slat_extent *node,
			  struct slat_slot *slot, uint64_t start, uint64_t gpa)
{
	struct index_path path;

	*node = (struct slat_extent){
		.start = start, .end = start + slot->bytes, .slot = slot, .gpa = gpa
	};
	update_height_and_end(node);
	*find_link(node, root, &path) = node;
	rebalance(&path, path.length);
}

/* Puts the next node in order in the place of @node, at @link, and extends @path to its own. */
static void replace_by_successor(struct slat_extent *node, struct slat_extent **link,
				 struct index_path *path)
{
	struct slat_extent **lowest = &node->child[1];
	struct slat_extent *successor;
	unsigned int below_node;

	path->links[path->length++] = link;
	below_node = path->length;
	for (; (*lowest)->child[0]; lowest = &(*lowest)->child[0])
		path->links[path->length++] = lowest;

	successor = *lowest;
	*lowest = successor->child[1];
	successor->child[0] = node->child[0];
	successor->child[1] = node->child[1];
	*link = successor;
	if (path->length > below_node)
		path->links[below_node] = &successor->child[1];
}

static void remove_extent(struct slat_extent **root, struct slat_extent *node)
{
	struct index_path path;
	struct slat_extent **link = find_link(node, root, &path);
	const unsigned int above = path.length;

	if (node->child[1])
		replace_by_successor(node, link, &path);
	else
		*link = node->child[0];
	rebalance(&path, above);
}

void slat_index_add(struct slat_index *index, struct slat_slot *slot, uint64_t gpa)
{
	struct slat_index_entry *entry = &slot->entries[index->side];

	insert_extent(&index->by_gpa, &entry->in_guest, slot, gpa, gpa);
	insert_extent(&index->by_hva, &entry->in_host, slot, slot->hva, gpa);
	index->count++;
}

void slat_index_remove(struct slat_index *index, struct slat_slot *slot)
{
	struct slat_index_entry *entry = &slot->entries[index->side];

	remove_extent(&index->by_gpa, &entry->in_guest);
	remove_extent(&index->by_hva, &entry->in_host);
	index->count--;
}

const struct slat_extent *slat_index_below(const struct slat_index *index, uint64_t gpa)
{
	const struct slat_extent *below = NULL;

	for (const struct slat_extent *node = index->by_gpa; node;
	     node = node->child[node->end <= gpa])
		if (node->end <= gpa)
			below = node;
	return below;
}

/* An in-order walk that skips subtrees which end below @start, or come before @after. */
const struct slat_extent *slat_index_next_alias(const struct slat_index *index,
						const struct slat_extent *after, uint64_t start,
						uint64_t end)
{
	const struct slat_extent *pending[MAX_INDEX_HEIGHT];
	const struct slat_extent *node = index->by_hva;
	unsigned int count = 0;

	for (;; node = node->child[1]) {
		while (node && node->subtree_end > start) {
			const bool too_early = after && !comes_after(node, after);

			if (!too_early)
				pending[count++] = node;
			node = node->child[too_early];
		}
		if (!count)
			return NULL;
		node = pending[--count];
		if (node->start >= end)
			return NULL;
		if (node->end > start)
			return node;
	}
}
