/* SPDX-License-Identifier: MIT */
#include "nodes.h"

#include "hardware/check.h"
#include "inspect.h"
#include "machine.h"

struct nodes nodes;

void nodes_reset(void)
{
	nodes = (struct nodes){ .callers = SLAT_NO_NODE, .full = SLAT_NO_NODE };
}

int node_of_page(uint64_t hpa)
{
	return nodes.of_page ? nodes.of_page(hpa) : SLAT_NO_NODE;
}

int tell_node(void *caller, struct slat_gpa gpa, struct slat_hpa hpa)
{
	require(caller == me && me->mode >= MODE_SHARED && (gpa.value | hpa.value) % span(0) == 0,
		"node_of() got wrong arguments");
	nodes.asked++;
	return node_of_page(hpa.value);
}

bool place_table(int *node)
{
	require(*node >= SLAT_NO_NODE && *node <= SLAT_MAX_NODE, "a table is wanted on node %d",
		*node);
	if (*node != SLAT_NO_NODE && *node == nodes.full && !nodes.host_falls_back)
		return false;
	if (*node == SLAT_NO_NODE || *node == nodes.full)
		*node = nodes.callers;
	if (*node != SLAT_NO_NODE && *node == nodes.full)
		++*node;
	return true;
}

int node_of_table(uint64_t gpa, unsigned int level)
{
	return table_at(gpa, level)->node;
}
