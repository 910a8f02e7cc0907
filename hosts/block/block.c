/* SPDX-License-Identifier: MIT */
/* Making, inspecting and destroying a block. */
#include "callbacks.h"
#include "config.h"
#include "format/entry.h"
#include "layout.h"

static enum slat_result check_memory(const struct slat_format *format,
				     const struct slat_block_layout *layout, const void *memory,
				     size_t bytes, struct slat_hpa hpa)
{
	if (!memory || bytes < layout->end)
		return SLAT_NO_MEMORY;
	if (((uintptr_t)memory | hpa.value) % layout->alignment)
		return SLAT_MISALIGNED;
	if (hpa.value > slat_hpa_limit(format) ||
	    layout->headers > slat_hpa_limit(format) - hpa.value)
		return SLAT_HPA_TOO_LARGE;
	return SLAT_OK;
}

static struct slat_block *init_state(const struct slat_block_config *config,
				     const struct slat_block_layout *layout, char *memory)
{
	struct slat_block *block = (struct slat_block *)(memory + layout->state);

	__builtin_memset(block, 0, layout->heap - layout->state);
	block->config = *config;
	block->grace.epoch = 1;
	block->heap.memory = memory + layout->heap;
	block->heap.bytes = config->heap_bytes;
	block->pool.headers = (struct slat_table *)(memory + layout->headers);
	block->pool.headers->entries = (uint64_t *)memory;
	block->pool.first_table = memory + layout->tables;
	block->pool.table_shift = slat_last_bit(slat_format_table_bytes(config->format));
	block->pool.capacity = config->tables;
	for (size_t i = 0; i < config->cpus; i++) {
		block->cpus[i].number = i;
		block->cpus[i].block = block;
	}
	return block;
}

/* Nothing needs undoing after an error: all that was made lies in the block. */
static enum slat_result create_vm_and_agents(struct slat_block *block)
{
	const struct slat_tree_config tree = {
		.size = sizeof(tree),
		.format = block->config.format,
		.host = &block->host,
		.flags = block->config.tree_flags,
		.leaf_sizes = block->config.leaf_sizes,
	};
	enum slat_result result = slat_vm_create(&tree, &block->vm);

	for (size_t i = 0; result == SLAT_OK && i < block->config.cpus; i++) {
		const struct slat_agent_config agent = { .size = sizeof(agent),
							 .caller = &block->cpus[i] };

		result = slat_agent_create(block->vm, &agent, &block->cpus[i].agent);
	}
	return result;
}

enum slat_result slat_block_create(const struct slat_block_config *config, void *memory,
				   size_t bytes, struct slat_hpa hpa, struct slat_block **block)
{
	struct slat_block_config copy;
	struct slat_block_layout layout;
	struct slat_block *made;
	enum slat_result result = slat_block_lay_out(config, &copy, &layout);

	if (result == SLAT_OK)
		result = check_memory(copy.format, &layout, memory, bytes, hpa);
	if (result != SLAT_OK)
		return result;
	if (!copy.flush || !copy.find_page)
		return SLAT_BAD_HOST;

	made = init_state(&copy, &layout, memory);
	slat_block_init_host(made, (uintptr_t)memory - hpa.value);
	result = create_vm_and_agents(made);
	if (result == SLAT_OK)
		*block = made;
	return result;
}

enum slat_result slat_block_destroy(struct slat_block *block)
{
	if (!block)
		return SLAT_OK;
	for (size_t i = 0; i < block->config.cpus; i++) {
		slat_agent_destroy(block->cpus[i].agent);
		block->cpus[i].agent = NULL;
	}
	return slat_vm_destroy(block->vm, &block->cpus[0]);
}

struct slat_vm *slat_block_vm(const struct slat_block *block)
{
	return block->vm;
}

struct slat_agent *slat_block_agent(const struct slat_block *block, size_t cpu)
{
	return cpu < block->config.cpus ? block->cpus[cpu].agent : NULL;
}

enum slat_result slat_block_stats(struct slat_block *block, struct slat_block_stats *stats)
{
	struct slat_block_stats now = { 0 };

	slat_spin_lock(&block->memory_lock, &block->host);
	now.tables = block->pool.taken;
	now.peak_tables = block->pool.touched;
	now.peak_heap_bytes = block->heap.cut;
	slat_spin_unlock(&block->memory_lock);
	return slat_stats_copy(stats, &now, sizeof(now));
}
