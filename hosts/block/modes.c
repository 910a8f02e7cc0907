/* SPDX-License-Identifier: MIT */
/*
 * Every mode is an RCU read-side critical section, and grace periods are counted in epochs. CPUs
 * free expired batches of tables as they leave a mode, so no timer is needed.
 *
 * A reader (shared mode) sets a flag in its own cache line. While any CPU wants to write (exclusive
 * mode), readers and writers all take tickets, and enter in that order.
 */
#include "modes.h"

/* What a waiting batch keeps in its host_data. */
enum {
	NEXT_BATCH,
	EPOCH
};

/* There is nowhere to print, so this function's name at the trap's address is the message. */
static SLAT_NOINLINE _Noreturn void slat_block_modes_do_not_nest(void)
{
	__builtin_trap();
}

/* A CPU that is in a mode would wait for itself, for the lock or for a grace period. */
static void assert_unlocked(const struct slat_block_cpu *cpu)
{
	if (slat_unlikely(cpu->in_mode))
		slat_block_modes_do_not_nest();
}

static uint64_t current_epoch(const struct slat_block *block)
{
	return __atomic_load_n(&block->grace.epoch, __ATOMIC_SEQ_CST);
}

/* A critical section that reads the new epoch sees all that the caller has unlinked. */
static uint64_t begin_epoch(struct slat_block *block)
{
	return __atomic_add_fetch(&block->grace.epoch, 1, __ATOMIC_SEQ_CST);
}

static void read_section_begin(struct slat_block_cpu *cpu)
{
	__atomic_store_n(&cpu->reader_epoch, current_epoch(cpu->block), __ATOMIC_SEQ_CST);
	/*
	 * oldest_epoch() may have missed that store, and let a batch be freed. This load then sees
	 * the epoch that it read, and with it that those tables are unlinked.
	 */
	(void)current_epoch(cpu->block);
}

static void read_section_end(struct slat_block_cpu *cpu)
{
	__atomic_store_n(&cpu->reader_epoch, 0, __ATOMIC_RELEASE);
}

/* No CPU can still see what was unlinked before this epoch began. */
static uint64_t oldest_epoch(const struct slat_block *block)
{
	uint64_t oldest = current_epoch(block);

	for (size_t i = 0; i < block->config.cpus; i++) {
		uint64_t since = __atomic_load_n(&block->cpus[i].reader_epoch, __ATOMIC_SEQ_CST);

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

/* Frees the batches whose grace period is over, unless another CPU is doing so. */
static void try_expire(struct slat_block *block)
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

	assert_unlocked(caller);
	while (oldest_epoch(block) < epoch)
		slat_block_relax(block);
	slat_spin_lock(&block->grace.expiring, &block->host);
	expire_up_to(block, epoch);
	slat_spin_unlock(&block->grace.expiring);
}

static void wait_for_turn(struct slat_block *block)
{
	uint32_t ticket = __atomic_fetch_add(&block->lock.next_ticket, 1, __ATOMIC_RELAXED);

	while (__atomic_load_n(&block->lock.turn, __ATOMIC_ACQUIRE) != ticket)
		slat_block_relax(block);
}

static void pass_turn(struct slat_block *block)
{
	__atomic_fetch_add(&block->lock.turn, 1, __ATOMIC_RELEASE);
}

/*
 * A reader sets its flag and then reads writers; a writer does the reverse. So either the writer
 * waits for this CPU, or this CPU sees the writer and queues behind it.
 */
static void lock_shared(struct slat_block_cpu *cpu)
{
	__atomic_store_n(&cpu->holds_shared, true, __ATOMIC_SEQ_CST);
	if (!__atomic_load_n(&cpu->block->lock.writers, __ATOMIC_SEQ_CST))
		return;

	__atomic_store_n(&cpu->holds_shared, false, __ATOMIC_RELEASE);
	wait_for_turn(cpu->block);
	/* We have the turn, so no writer is in. pass_turn() shows the flag to the next. */
	__atomic_store_n(&cpu->holds_shared, true, __ATOMIC_RELAXED);
	pass_turn(cpu->block);
}

static void lock_exclusive(struct slat_block *block)
{
	__atomic_fetch_add(&block->lock.writers, 1, __ATOMIC_SEQ_CST);
	wait_for_turn(block);
	for (size_t i = 0; i < block->config.cpus; i++)
		while (__atomic_load_n(&block->cpus[i].holds_shared, __ATOMIC_SEQ_CST))
			slat_block_relax(block);
}

/* Takes the lock before the RCU read lock, so that a waiting CPU delays no grace period. */
void slat_block_lock(void *caller, enum slat_mode mode)
{
	struct slat_block_cpu *cpu = caller;

	assert_unlocked(cpu);
	cpu->in_mode = true;
	cpu->mode = mode;
	if (mode == SLAT_SHARED)
		lock_shared(cpu);
	else if (mode == SLAT_EXCLUSIVE)
		lock_exclusive(cpu->block);
	read_section_begin(cpu);
}

void slat_block_unlock(void *caller, enum slat_mode mode)
{
	struct slat_block_cpu *cpu = caller;

	cpu->in_mode = false;
	read_section_end(cpu);
	if (mode == SLAT_SHARED) {
		__atomic_store_n(&cpu->holds_shared, false, __ATOMIC_RELEASE);
	} else if (mode == SLAT_EXCLUSIVE) {
		__atomic_fetch_sub(&cpu->block->lock.writers, 1, __ATOMIC_SEQ_CST);
		pass_turn(cpu->block);
	}
	try_expire(cpu->block);
}

bool slat_block_should_yield(void *caller)
{
	const struct slat_block_cpu *cpu = caller;
	const struct slat_block_lock *lock = &cpu->block->lock;

	if (cpu->mode == SLAT_EXCLUSIVE)
		return __atomic_load_n(&lock->next_ticket, __ATOMIC_RELAXED) !=
		       __atomic_load_n(&lock->turn, __ATOMIC_RELAXED) + 1;
	return cpu->mode == SLAT_SHARED && __atomic_load_n(&lock->writers, __ATOMIC_RELAXED);
}

void slat_block_yield(void *caller)
{
	const struct slat_block_cpu *cpu = caller;

	slat_block_unlock(caller, cpu->mode);
	slat_block_lock(caller, cpu->mode);
}

void slat_block_enter(struct slat_block *block, size_t cpu, enum slat_mode mode)
{
	slat_block_lock(&block->cpus[cpu], mode);
}

void slat_block_leave(struct slat_block *block, size_t cpu)
{
	slat_block_unlock(&block->cpus[cpu], block->cpus[cpu].mode);
}
