/* SPDX-License-Identifier: MIT */
/* The states that a pair of operations starts from. */
#ifndef TESTS_STARTS_H
#define TESTS_STARTS_H

#include "model/block.h"

/* The range of the operations that go page by page: a pair of entries, and one more. */
#define PAGES 3U
/* The guest and most faults go for PROBE, and the other faults for this. */
#define NEIGHBOUR (BASE + 2 * PAGE)

/* A start in the middle of one of KVM's logs has only the operations that such a log allows. */
enum running_log {
	NO_LOG,
	SCANNED_LOG,
	RING_LOG,
};

struct start {
	const char *name;
	void (*arrange)(void);
	/* Of the host's page, and so of the block that is split, merged or unmapped. */
	unsigned int level;
	bool nx_rule;
	/* Every offer to yield is taken, and not only if a thread waits for the lock. */
	bool always_yields;
	/* The guest does not read the pages once they are arranged. */
	bool left_unused;
	enum running_log log;
};

/* Up to one without a name. */
extern const struct start starts[];

/* As a fault on BASE would, if the format maps ahead at all. */
void map_neighbours_of_base(void);

/* A new machine in that state, with warm TLBs and walk caches. */
void start_from(const struct start *start, unsigned int step_entries);

#endif
