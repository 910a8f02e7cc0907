/* SPDX-License-Identifier: MIT */
#include "walker.h"

#include "format/entry.h"

struct place {
	uint64_t *slot;
	uint64_t entry;
	unsigned int level;
};

/* Table entries are born accessed, so only the leaf will need marking. */
SLAT_INLINE struct place descend(const struct slat_format *format, uint64_t *table, uint64_t gpa)
{
	for (unsigned int level = format->levels - 1;; level--) {
		uint64_t *slot = &table[slat_index(format, gpa, level)];
		uint64_t entry = __atomic_load_n(slot, __ATOMIC_ACQUIRE);

		if (!slat_is_table(format, entry, level))
			return (struct place){ slot, entry, level };
		table = (uint64_t *)slat_address_of(format, entry);
	}
}

/* Hardware knows nothing of a dirty bit that is parked. */
static bool is_marked_dirty(const struct slat_format *format, uint64_t leaf)
{
	return slat_flags_on(format, leaf, slat_hardware_dirty(format)) != 0;
}

/* A clean leaf is not cached as writable: the first write must come back to make it dirty. */
static unsigned int cacheable_accesses(const struct slat_format *format, uint64_t leaf)
{
	unsigned int allowed = slat_allowed_by(format, leaf);

	if (format->hardware_sets_dirty && !is_marked_dirty(format, leaf))
		allowed &= ~SLAT_WRITE;
	return allowed;
}

/* Only the last table counts: hardware has the upper ones in its walk cache. */
static SLAT_NOINLINE void count_if_remote(struct slat_vcpu *vcpu, uint64_t gpa)
{
	int node = slat_node_of_entry(descend(vcpu->tlb.format, vcpu->root, gpa).slot);

	slat_vcpu_count(&vcpu->stats.remote_walks, node != slat_own_node(vcpu->thread->posix));
}

enum slat_walk_end slat_vcpu_walk(struct slat_vcpu *vcpu, uint64_t gpa, unsigned int access,
				  const struct slat_tlb_entry **cached)
{
	const struct slat_format *format = vcpu->tlb.format;
	uint64_t dirty = access == SLAT_WRITE && format->hardware_sets_dirty
				 ? slat_hardware_dirty(format)
				 : 0;
	struct place leaf;
	uint64_t marked;
	bool logs;

	if (gpa >= slat_gpa_limit(format))
		return SLAT_WALK_FAULT;
	if (slat_unlikely(vcpu->config.flags & SLAT_VCPU_COUNT_REMOTE_WALKS))
		count_if_remote(vcpu, gpa);
	do {
		leaf = descend(format, vcpu->root, gpa);
		if (!slat_is_present(format, leaf.entry) ||
		    !slat_allows(format, leaf.entry, access))
			return SLAT_WALK_FAULT;
		logs = vcpu->pml && dirty && !is_marked_dirty(format, leaf.entry);
		if (logs && slat_pml_is_full(vcpu->pml))
			return SLAT_WALK_PML_FULL;
		marked = slat_turn_on(format, leaf.entry, format->accessed | dirty);
	} while (marked != leaf.entry &&
		 !__atomic_compare_exchange_n(leaf.slot, &leaf.entry, marked, false,
					      __ATOMIC_ACQ_REL, __ATOMIC_RELAXED));

	if (logs) {
		slat_pml_add(vcpu->pml, SLAT_GPA(slat_round_down(format, gpa, 0)));
		slat_vcpu_count(&vcpu->stats.pml_entries, 1);
	}
	*cached = slat_tlb_add(&vcpu->tlb, gpa, leaf.level, slat_address_of(format, marked),
			       cacheable_accesses(format, marked));
	return SLAT_WALK_CACHED;
}
