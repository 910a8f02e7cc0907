/* SPDX-License-Identifier: MIT */
#include "grace.h"

/* What a waiting batch keeps in its host_data. */
enum {
	NEXT_BATCH,
	EPOCH
};

static uint64_t current_epoch(const struct slat_block *block)
{
	return __atomic_load_n(&block->grace.epoch, __ATOMIC_SEQ_CST);
}

/* A critical section that reads the new epoch sees all that the caller has unlinked. */
static uint64_t begin_epoch(struct slat_block *block)
{
	return __atomic_add_fetch(&block->grace.epoch, 1, __ATOMIC_SEQ_CST);
}

void slat_block_read_lock(struct slat_block_cpu *cpu)
{
	__atomic_store_n(&cpu->reading_since, current_epoch(cpu->block), __ATOMIC_SEQ_CST);
	/* If oldest_epoch() missed that store, this acquires the epoch that it went by. */
	(void)current_epoch(cpu->block);
}

void slat_block_read_unlock(struct slat_block_cpu *cpu)
{
	__atomic_store_n(&cpu->reading_since, 0, __ATOMIC_RELEASE);
}

/* No CPU can still see what was unlinked before this epoch began. */
static uint64_t oldest_epoch(const struct slat_block *block)
{
	uint64_t oldest = current_epoch(block);

	for (size_t i = 0; i < block->config.cpus; i++) {
		uint64_t since = __atomic_load_n(&block->cpus[i].reading_since, __ATOMIC_SEQ_CST);

		if (since)
			oldest = slat_min(oldest, since);
	}
	return oldest;
}

void slat_block_after_grace_period(void *context, struct slat_table *batch)
{
	struct slat_block *block = context;
	struct slat_block_grace *grace = &block->grace;

	slat_spin_lock(&grace->queue_lock, &block->host);
	batch->host_data[NEXT_BATCH] = NULL;
	batch->host_data[EPOCH] = (void *)begin_epoch(block);
	if (grace->first_batch)
		grace->last_batch->host_data[NEXT_BATCH] = batch;
	else
		__atomic_store_n(&grace->first_batch, batch, __ATOMIC_RELAXED);
	grace->last_batch = batch;
	slat_spin_unlock(&grace->queue_lock);
}

static struct slat_table *take_batch(struct slat_block *block, uint64_t up_to_epoch)
{
	struct slat_block_grace *grace = &block->grace;
	struct slat_table *batch;

	slat_spin_lock(&grace->queue_lock, &block->host);
	batch = grace->first_batch;
	if (batch && (uintptr_t)batch->host_data[EPOCH] <= up_to_epoch)
		__atomic_store_n(&grace->first_batch, batch->host_data[NEXT_BATCH],
				 __ATOMIC_RELAXED);
	else
		batch = NULL;
	slat_spin_unlock(&grace->queue_lock);
	return batch;
}

static void expire_up_to(struct slat_block *block, uint64_t epoch)
{
	struct slat_table *batch;

	while ((batch = take_batch(block, epoch)))
		slat_tables_expired(batch);
}

void slat_block_try_expire(struct slat_block *block)
{
	if (!__atomic_load_n(&block->grace.first_batch, __ATOMIC_RELAXED) ||
	    !slat_spin_try_lock(&block->grace.expiring))
		return;
	expire_up_to(block, oldest_epoch(block));
	slat_spin_unlock(&block->grace.expiring);
}

void slat_block_wait_for_grace_period(void *caller)
{
	struct slat_block *block = ((struct slat_block_cpu *)caller)->block;
	uint64_t epoch = begin_epoch(block);

	while (oldest_epoch(block) < epoch)
		slat_block_relax(block);
	slat_spin_lock(&block->grace.expiring, &block->host);
	expire_up_to(block, epoch);
	slat_spin_unlock(&block->grace.expiring);
}
