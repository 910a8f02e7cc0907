// SPDX-License-Identifier: MIT
#include "topology.h"

#include <numa.h>
#include <numaif.h>

#include "fail.h"

static _Thread_local int own_node;

/* Of those that the process could use when it started. The caller frees them. */
static struct bitmask *cpus_of(int node)
{
	struct bitmask *cpus = numa_allocate_cpumask();

	if (numa_node_to_cpus(node, cpus))
		numa_bitmask_clearall(cpus);
	for (unsigned int cpu = 0; cpu < cpus->size; cpu++)
		if (!numa_bitmask_isbitset(numa_all_cpus_ptr, cpu))
			numa_bitmask_clearbit(cpus, cpu);
	return cpus;
}

struct topology topology_of_machine(void)
{
	struct topology topology = {};

	if (numa_available() < 0)
		return topology;
	for (int node = 0; node <= numa_max_node() && topology.count < MAX_NODES; node++) {
		struct bitmask *cpus;

		if (!numa_bitmask_isbitset(numa_all_nodes_ptr, (unsigned int)node))
			continue;
		cpus = cpus_of(node);
		if (numa_bitmask_weight(cpus))
			topology.nodes[topology.count++] = node;
		numa_bitmask_free(cpus);
	}
	return topology;
}

struct topology topology_make_up(unsigned int count)
{
	struct topology topology = { .made_up = true, .count = count };

	for (unsigned int i = 0; i < count; i++)
		topology.nodes[i] = (int)i;
	return topology;
}

void topology_enter(const struct topology *topology, unsigned int vcpu)
{
	struct bitmask *cpus;

	own_node = topology_node(topology, vcpu);
	if (topology->made_up)
		return;
	cpus = cpus_of(own_node);
	must(numa_sched_setaffinity(0, cpus));
	numa_bitmask_free(cpus);
}

int topology_own_node(void *unused)
{
	(void)unused;
	return own_node;
}

void topology_move(const struct topology *topology, unsigned int vcpu, void *memory, size_t bytes)
{
	int node = topology_node(topology, vcpu);
	struct bitmask *only = numa_bitmask_setbit(numa_allocate_nodemask(), (unsigned int)node);

	if (mbind(memory, bytes, MPOL_BIND, only->maskp, only->size + 1,
		  MPOL_MF_MOVE | MPOL_MF_STRICT))
		fail("cannot move a vCPU's region to node %d: %m; free memory there, or lower --bytes",
		     node);
	numa_bitmask_free(only);
}
