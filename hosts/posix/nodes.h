/* SPDX-License-Identifier: MIT */
/* NUMA: which node a page or a thread is on, and which one a table goes to. */
#ifndef SLAT_POSIX_NODES_H
#define SLAT_POSIX_NODES_H

#include <slat/posix.h>

enum slat_topology {
	/* Containers often forbid the NUMA calls, and kernels may lack them. */
	SLAT_NO_NUMA_CALLS,
	SLAT_ONE_NODE,
	SLAT_SEVERAL_NODES,
	/* The embedder's callbacks describe it, and the kernel is neither asked nor told. */
	SLAT_MADE_UP_NODES,
};

/* Settles the topology, and the node that look-ups report. */
void slat_nodes_probe(struct slat_posix *posix);

/* Of the calling thread. */
int slat_own_node(const struct slat_posix *posix);

/* As node_of(), alloc_table() and free_table() in host.h. */
int slat_nodes_find(void *caller, struct slat_gpa gpa, struct slat_hpa hpa);
struct slat_table *slat_nodes_alloc_table(void *context, size_t bytes, int *node);
void slat_nodes_free_table(void *context, struct slat_table *table, size_t bytes);

/* Where the table that holds @entry lay when it was allocated. */
int slat_node_of_entry(const uint64_t *entry);

#endif
