/* SPDX-License-Identifier: MIT */
#include "mempolicy.h"

#include <limits.h>
#include <numaif.h>
#include <slat/host.h>

/* The most that Linux can be built for. */
#define MAX_NODES 1024U
#define WORD_BITS (CHAR_BIT * sizeof(unsigned long))

struct node_mask {
	unsigned long words[MAX_NODES / WORD_BITS];
};

/* With no nodes to move to, move_pages(2) only reports. */
int slat_page_node(void *page)
{
	int node;

	return move_pages(0, 1, &page, NULL, &node, 0) || node < 0 ? SLAT_NO_NODE : node;
}

int slat_policy_node(void *page)
{
	int node = SLAT_NO_NODE, count = 0;
	struct node_mask mask = { { 0 } };

	if (get_mempolicy(NULL, mask.words, MAX_NODES + 1, page, MPOL_F_ADDR))
		return SLAT_NO_NODE;
	for (size_t i = 0; i < MAX_NODES / WORD_BITS; i++) {
		count += __builtin_popcountl(mask.words[i]);
		if (mask.words[i])
			node = (int)(i * WORD_BITS) + __builtin_ctzl(mask.words[i]);
	}
	return count == 1 ? node : SLAT_NO_NODE;
}

/* Not numa_tonode_memory(), which binds strictly, and prints when it fails. */
void slat_prefer_node(void *memory, size_t bytes, int node)
{
	struct node_mask mask = { { 0 } };

	if ((size_t)node >= MAX_NODES)
		return;
	mask.words[(size_t)node / WORD_BITS] = 1UL << (size_t)node % WORD_BITS;
	mbind(memory, bytes, MPOL_PREFERRED, mask.words, MAX_NODES + 1, 0);
}
