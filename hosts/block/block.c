/* SPDX-License-Identifier: MIT */
/* Making, inspecting and destroying a block, and the host that its VM gets. */
#include "seam.h"
#include "modes.h"

static void *alloc_handle(void *context, size_t bytes)
{
	struct slat_block *block = context;
	void *memory;

	slat_spin_lock(&block->memory_lock, &block->host);
	memory = slat_heap_take(&block->heap, bytes);
	slat_spin_unlock(&block->memory_lock);
	return memory;
}

static void free_handle(void *context, void *memory, size_t bytes)
{
	struct slat_block *block = context;

	slat_spin_lock(&block->memory_lock, &block->host);
	slat_heap_give(&block->heap, memory, bytes);
	slat_spin_unlock(&block->memory_lock);
}

static struct slat_table *alloc_table(void *context, size_t bytes, int *node)
{
	struct slat_block *block = context;
	struct slat_table *table;

	/* Nothing says where the block lies. */
	*node = SLAT_NO_NODE;
	(void)bytes;
	slat_spin_lock(&block->memory_lock, &block->host);
	table = slat_pool_take(&block->pool);
	slat_spin_unlock(&block->memory_lock);
	return table;
}

static void free_table(void *context, struct slat_table *table, size_t bytes)
{
	struct slat_block *block = context;

	(void)bytes;
	slat_spin_lock(&block->memory_lock, &block->host);
	slat_pool_give(&block->pool, table);
	slat_spin_unlock(&block->memory_lock);
}

static struct slat_table *find_table(void *context, struct slat_hpa address)
{
	const struct slat_block *block = context;

	return slat_pool_header_of(&block->pool,
				   (void *)(address.value + block->host.table_offset));
}

static void relax(void *context)
{
	slat_block_relax(context);
}

static void flush(void *caller, const struct slat_flush *stale)
{
	const struct slat_block_cpu *cpu = caller;

	cpu->block->config.flush(cpu->block->config.context, cpu->number, stale);
}

static void flush_local(void *caller, const struct slat_flush *stale)
{
	const struct slat_block_cpu *cpu = caller;

	cpu->block->config.flush_local(cpu->block->config.context, cpu->number, stale);
}

static void maintain_caches(void *caller, struct slat_hpa start, uint64_t bytes, unsigned int work)
{
	const struct slat_block_cpu *cpu = caller;
	const struct slat_block_config *config = &cpu->block->config;

	config->maintain_caches(config->context, cpu->number, start, bytes, work);
}

static void report(void *caller, const struct slat_report *leaves)
{
	const struct slat_block_cpu *cpu = caller;

	cpu->block->config.report(cpu->block->config.context, cpu->number, leaves);
}

static enum slat_result find_page(void *caller, struct slat_hva address, unsigned int flags,
				  struct slat_host_page *page)
{
	const struct slat_block_cpu *cpu = caller;
	const struct slat_block_config *config = &cpu->block->config;

	return config->find_page(config->context, cpu->number, address, flags, page);
}

static void find_resident_pages(void *caller, struct slat_hva start, struct slat_page_run *run)
{
	const struct slat_block_cpu *cpu = caller;
	const struct slat_block_config *config = &cpu->block->config;

	config->find_resident_pages(config->context, cpu->number, start, run);
}

static void init_host(struct slat_block *block, uintptr_t table_offset)
{
	block->host = (struct slat_host){
		.size = sizeof(struct slat_host),
		.context = block,
		.table_offset = table_offset,
		.alloc = alloc_handle,
		.free = free_handle,
		.alloc_table = alloc_table,
		.free_table = free_table,
		.find_table = find_table,
		.after_grace_period = slat_block_after_grace_period,
		.relax = relax,
		.flush = flush,
		.flush_local = block->config.flush_local ? flush_local : NULL,
		.maintain_caches = block->config.maintain_caches ? maintain_caches : NULL,
		.report = block->config.report ? report : NULL,
		.should_yield = slat_block_should_yield,
		.yield = slat_block_yield,
		.enter = slat_block_lock,
		.leave = slat_block_unlock,
		.wait_for_grace_period = slat_block_wait_for_grace_period,
		.find_page = find_page,
		.find_resident_pages =
			block->config.find_resident_pages ? find_resident_pages : NULL,
	};
}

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
	init_host(made, (uintptr_t)memory - hpa.value);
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
	now.peak_heap_bytes = block->heap.used;
	slat_spin_unlock(&block->memory_lock);
	return slat_stats_copy(stats, &now, sizeof(now));
}
