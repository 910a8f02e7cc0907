/* SPDX-License-Identifier: MIT */
/* The host's NUMA nodes. A new machine has none, and then neither its pages nor its tables do. */
#ifndef TESTS_NODES_H
#define TESTS_NODES_H

#include <slat/tree.h>

struct nodes {
	/* The node of the host page at @hpa, or any number that means none. */
	int (*of_page)(uint64_t hpa);
	/* The one that the threads run on. */
	int callers;
	/* It has no room for tables. The caller's own then come from the node after it. */
	int full;
	/* Asked for the full node, the host takes the caller's by itself instead of failing. */
	bool host_falls_back;
	/* Calls of the host's node_of(). */
	size_t asked;
};

extern struct nodes nodes;

void nodes_reset(void);

/* The node of the page at @hpa as find_page() tells it, and the host's node_of(). */
int node_of_page(uint64_t hpa);
int tell_node(void *caller, struct slat_gpa gpa, struct slat_hpa hpa);

/* Changes *@node to where a table that is wanted there goes. False if it cannot be had. */
bool place_table(int *node);

/* The node of the table of @level on the way to @gpa. */
int node_of_table(uint64_t gpa, unsigned int level);

#endif
