/* SPDX-License-Identifier: MIT */
/* Checks of a side's work. They share no code with any side, and a mismatch fails the run. */
#ifndef BENCH_CHECK_H
#define BENCH_CHECK_H

#include "guest.h"
#include "shim/task.h"

/* Unless a field says otherwise, the whole guest is mapped: RWX, write-back, accessed and dirty. */
struct expected_tree {
	enum leaf_size size;
	bool unmapped;
	bool write_protected;
	bool all_old;
	bool all_clean;
	/* Leaves that were mapped ahead are old, and may be clean. */
	bool may_be_unused;
	/* Or a bit for each page that is clean. */
	const uint64_t *clean;
};

/* Walks the tables as an Intel CPU would, and compares the side's statistics with what it saw. */
void check_tree(const struct guest *guest, struct expected_tree expected);

#define NO_PAGES ((struct tally){ 0, 0 })

/* The host page at the start of each leaf. */
struct tally every_leaf(const struct guest *guest, enum leaf_size size);
struct tally pages_in_bitmap(const struct guest *guest, const uint64_t *bitmap);

/* What the timed work told the host, if the side reports at all. */
void check_reported(const struct guest *guest, struct tally dirty, struct tally accessed);
/* The whole guest has small leaves, and the host was told nothing. */
void check_faulted_in(struct guest *guest);
/* The @cleaned base pages have been reported, or are when this unmaps the guest. Comes last. */
void check_cleaned_are_reported(const struct guest *guest, struct tally cleaned);
void check_flushed(void);

/* The result of looking up each leaf. */
void check_frame_sum(const struct guest *guest, enum leaf_size size, uint64_t frame_sum);

#endif
