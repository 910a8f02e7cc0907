/* SPDX-License-Identifier: MIT */
/*
 * A format as data. entry.h reads and builds entries from it. Entries and masks are both as they
 * lie in memory, so that only arithmetic on addresses need mind the byte order.
 */
#ifndef SLAT_SRC_FORMAT_FORMAT_H
#define SLAT_SRC_FORMAT_FORMAT_H

#include <slat/format.h>

#define SLAT_MEMORY_TYPES 3U

struct slat_format {
	/* Geometry */

	/* Each has at least 8 entries, so that a table is whole cache lines. */
	unsigned int levels;
	unsigned int max_leaf_level;
	/* An entry of level n spans 1 << shift[n] bytes; shift[levels] is the guest address width.
	 */
	uint8_t shift[SLAT_MAX_LEVELS + 1];

	/* Kinds of entry */

	/* Set in leaves and table entries. Software's view: hardware may not see an aged leaf. */
	uint64_t present;
	/* Above level 0, an entry points at a table if (entry & table_mask) == table_value. */
	uint64_t table_mask;
	uint64_t table_value;
	/* Two values that are not present. Any other such value is a marker of the embedder's. */
	uint64_t empty;
	uint64_t frozen;

	/* Host address = (entry & address_mask, with its bytes swapped or not) << address_shift. */
	uint64_t address_mask;
	unsigned int address_shift;
	bool swapped;

	/* A table entry, less its address and size_bits. */
	uint64_t table_bits;
	/* The one of those that hardware sets when it walks through the entry, or 0. */
	uint64_t table_accessed;
	/* In every leaf; and those that tell a base page from a huge one. */
	uint64_t leaf_bits;
	uint64_t small_bits;
	uint64_t huge_bits;
	/* 0 if entries carry no memory type. */
	uint64_t type_mask;
	uint64_t type_bits[SLAT_MEMORY_TYPES];

	/* A leaf's flags: one bit each, or 0 if the format has none. */

	/* The flags that are on when their bit is clear. */
	uint64_t inverted;
	uint64_t read;
	uint64_t write;
	uint64_t execute;
	/* 0 if aging has to hide the leaf from hardware; see hidden_shift. */
	uint64_t accessed;
	/*
	 * Hardware's bit, or one that software sets along with write. It may be write itself if
	 * there is an accessed bit or ever_dirty: lockless aging must have nothing to report. It
	 * includes parked_dirty, and either bit makes a leaf dirty.
	 */
	uint64_t dirty;
	/* Software bits: what the embedder granted. Without may_execute, every leaf may. */
	uint64_t may_write;
	uint64_t may_execute;
	/* A software bit that lets the embedder's own lockless code set write. */
	uint64_t fast_write;
	/*
	 * A software bit that makes a leaf count as dirty when it is removed, for a host that only
	 * needs to hear of it by then. Cleaning such a leaf reports nothing.
	 */
	uint64_t ever_dirty;
	/* A hidden leaf has read, write and execute off, and keeps read and execute this far up. */
	unsigned int hidden_shift;

	/* Rules */

	bool hardware_sets_dirty;
	bool has_execute_only;
	/* A leaf and a table replace each other only through an invalid entry and a flush. */
	bool break_before_make;
	/* A CPU that has cached a leaf goes on faulting after the leaf gains a permission. */
	bool caches_denials;
	/* Likewise after an invalid entry, at any level, becomes valid. */
	bool caches_absence;
	/* The accessed bit, if hardware faults instead of setting it. */
	uint64_t accessed_by_fault;
	/* Those of accessed and dirty that a CPU is free either to set or to fault for. */
	uint64_t set_or_faulted_for;
	/*
	 * Where hardware's dirty bit allows writing by itself, write-protection must clear that
	 * too. This software bit then keeps the leaf dirty.
	 */
	uint64_t parked_dirty;
	/* Until the flush, hardware may set these in an entry that has stopped being a leaf. */
	uint64_t late_bits;
	/* For a table entry of each level: how it gives the size of the table below. */
	uint64_t size_bits[SLAT_MAX_LEVELS];

	/* Registers. The kind is 0 in a format that slat_format_make() did not make. */

	enum slat_format_kind kind;
	unsigned int vmid_bits;
	unsigned int first_vmid;
};

#endif
