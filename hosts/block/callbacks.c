/* SPDX-License-Identifier: MIT */
#include "callbacks.h"

#include "grace.h"
#include "lock.h"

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

void slat_block_init_host(struct slat_block *block, uintptr_t table_offset)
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
	};
}
