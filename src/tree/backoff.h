/* SPDX-License-Identifier: MIT */
/*
 * Which ranges were fetched from soon after their recovery. Only recovery reads and writes this:
 * all that a fault does is note the current pass in its table.
 */
#ifndef SLAT_SRC_TREE_BACKOFF_H
#define SLAT_SRC_TREE_BACKOFF_H

#include <slat/host.h>

#define SLAT_BACKOFF_SETS 512U
#define SLAT_BACKOFF_WAYS 8U

struct slat_backoff_record {
	/* A hash of the range, or 0 if the record is free. A collision only shifts a recovery. */
	uint32_t tag;
	/* Of the range's latest turn. Passes count modulo 2^16. */
	uint16_t pass;
	/* How many recoveries in a row were soon undone. */
	uint8_t strikes;
	uint8_t turns_left;
};

/* Starts as zeros. */
struct slat_backoff {
	struct slat_backoff_record sets[SLAT_BACKOFF_SETS][SLAT_BACKOFF_WAYS];
};

/* It is @table's turn in @pass. Returns whether to recover it, and notes that as done. */
bool slat_backoff_is_due(struct slat_backoff *backoff, const struct slat_table *table,
			 uint16_t pass, unsigned int ratio);

#endif
