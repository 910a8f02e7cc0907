/* SPDX-License-Identifier: MIT */
/* The NUMA nodes of a run. vCPUs take them in turn, and each has its region on its own. */
#ifndef CLI_BENCH_NUMA_TOPOLOGY_H
#define CLI_BENCH_NUMA_TOPOLOGY_H

#include <stdbool.h>
#include <stddef.h>

#define MAX_NODES 64U

struct topology {
	/* Then nothing is really placed, and no time means anything. */
	bool made_up;
	unsigned int count;
	int nodes[MAX_NODES];
};

/* The nodes where this process has both CPUs and memory. None where the NUMA calls are missing. */
struct topology topology_of_machine(void);
struct topology topology_make_up(unsigned int count);

static inline int topology_node(const struct topology *topology, size_t vcpu)
{
	return topology->nodes[vcpu % topology->count];
}

/* Keeps the calling thread on the node of @vcpu. */
void topology_enter(const struct topology *topology, unsigned int vcpu);

/* What the calling thread last entered. Until then, the first node of a made-up topology. */
int topology_own_node(void *unused);

/* Moves memory to the node of @vcpu, for good. */
void topology_move(const struct topology *topology, unsigned int vcpu, void *memory, size_t bytes);

#endif
