/* SPDX-License-Identifier: MIT */
/* Building and searching the index of slots. */
#include "vm/slots.h"

size_t slat_index_capacity(size_t slots)
{
	size_t capacity = 8;

	while (capacity < slots)
		capacity *= 2;
	return capacity;
}

size_t slat_index_bytes(size_t capacity)
{
	return sizeof(struct slat_index) +
	       capacity * (sizeof(struct slat_extent) + sizeof(struct slat_host_extent));
}

struct slat_index *slat_index_init(void *memory, size_t capacity)
{
	struct slat_index *index = memory;
	struct slat_extent *by_gpa = (struct slat_extent *)(index + 1);

	*index = (struct slat_index){
		.capacity = capacity,
		.by_gpa = by_gpa,
		.by_hva = (struct slat_host_extent *)(by_gpa + capacity),
	};
	return index;
}

/* The arrays differ in their stride, and in nothing else that matters to an edit. */
static struct slat_extent *extent_at(void *array, size_t stride, size_t position)
{
	return (struct slat_extent *)((char *)array + position * stride);
}

static size_t copy_with_edit(void *to, void *from, size_t stride, size_t count,
			     const struct slat_slot *removed, struct slat_extent added)
{
	size_t made = 0;

	for (size_t position = 0; position < count; position++) {
		const struct slat_extent *extent = extent_at(from, stride, position);

		if (added.slot && added.start < extent->start) {
			*extent_at(to, stride, made++) = added;
			added.slot = NULL;
		}
		if (extent->slot != removed)
			*extent_at(to, stride, made++) = *extent;
	}
	if (added.slot)
		*extent_at(to, stride, made++) = added;
	return made;
}

/* Recurses 16 deep at most, for SLAT_MAX_SLOTS. */
static uint64_t note_subtree_ends(struct slat_host_extent *by_hva, size_t low, size_t high)
{
	size_t middle = low + (high - low) / 2;
	uint64_t below;

	if (low == high)
		return 0;
	below = slat_max(note_subtree_ends(by_hva, low, middle),
			 note_subtree_ends(by_hva, middle + 1, high));
	by_hva[middle].subtree_end = slat_max(below, by_hva[middle].extent.end);
	return by_hva[middle].subtree_end;
}

void slat_index_derive(struct slat_index *next, const struct slat_index *index,
		       const struct slat_slot *removed, struct slat_slot *added)
{
	struct slat_extent in_guest = { .slot = NULL };
	struct slat_extent in_host = { .slot = NULL };

	if (added) {
		in_guest = (struct slat_extent){ added->gpa, added->gpa + added->bytes, added };
		in_host = (struct slat_extent){ added->hva, added->hva + added->bytes, added };
	}
	next->version = index->version + 1;
	next->count = copy_with_edit(next->by_gpa, index->by_gpa, sizeof(*index->by_gpa),
				     index->count, removed, in_guest);
	copy_with_edit(next->by_hva, index->by_hva, sizeof(*index->by_hva), index->count, removed,
		       in_host);
	for (size_t i = 0; i < next->count; i++)
		next->by_hva[i].gpa = next->by_hva[i].extent.slot->gpa;
	note_subtree_ends(next->by_hva, 0, next->count);
}

struct alias_search {
	const struct slat_index *index;
	size_t from;
	uint64_t start;
	uint64_t end;
};

static size_t search_aliases(const struct alias_search *search, size_t low, size_t high)
{
	const struct slat_index *index = search->index;

	while (low < high && search->from < high) {
		size_t middle = low + (high - low) / 2;
		const struct slat_extent *extent = &index->by_hva[middle].extent;
		size_t found;

		if (index->by_hva[middle].subtree_end <= search->start)
			break;
		found = search_aliases(search, low, middle);
		if (found != index->count)
			return found;
		if (extent->start >= search->end)
			break;
		if (middle >= search->from && extent->end > search->start)
			return middle;
		low = middle + 1;
	}
	return index->count;
}

size_t slat_index_next_alias(const struct slat_index *index, size_t from, uint64_t start,
			     uint64_t end)
{
	const struct alias_search search = { index, from, start, end };

	return search_aliases(&search, 0, index->count);
}
