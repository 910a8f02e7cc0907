/* SPDX-License-Identifier: MIT */
/* NUMA: which node a page or a thread is on, and which one a table goes to. */
#ifndef SLAT_POSIX_NODES_H
#define SLAT_POSIX_NODES_H

#include "state.h"

/* Finds the topology, and the node that find_page() reports. */
void slat_nodes_probe(struct slat_posix *posix);

/* The node that the calling thread runs on. */
int slat_own_node(const struct slat_posix *posix);

/* As node_of(), alloc_table() and free_table() in host.h. */
int slat_nodes_find(void *caller, struct slat_gpa gpa, struct slat_hpa hpa);
struct slat_table *slat_nodes_alloc_table(void *context, size_t bytes, int *node);
void slat_nodes_free_table(void *context, struct slat_table *table, size_t bytes);

/* Where the table that holds @entry lay when it was allocated. */
int slat_node_of_entry(const uint64_t *entry);

#endif
