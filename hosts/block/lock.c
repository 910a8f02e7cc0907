/* SPDX-License-Identifier: MIT */
#include "lock.h"

#include "grace.h"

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

/* This sets its flag and then reads writers; lock_exclusive() does the reverse. One sees the other.
 */
static void lock_shared(struct slat_block_cpu *cpu)
{
	__atomic_store_n(&cpu->holds_shared, true, __ATOMIC_SEQ_CST);
	if (!__atomic_load_n(&cpu->block->lock.writers, __ATOMIC_SEQ_CST))
		return;

	__atomic_store_n(&cpu->holds_shared, false, __ATOMIC_RELEASE);
	wait_for_turn(cpu->block);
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

/* The lock comes first, so that waiting for it holds up no grace period. */
void slat_block_lock(void *caller, enum slat_mode mode)
{
	struct slat_block_cpu *cpu = caller;

	cpu->mode = mode;
	if (mode == SLAT_SHARED)
		lock_shared(cpu);
	else if (mode == SLAT_EXCLUSIVE)
		lock_exclusive(cpu->block);
	slat_block_read_lock(cpu);
}

void slat_block_unlock(void *caller, enum slat_mode mode)
{
	struct slat_block_cpu *cpu = caller;

	slat_block_read_unlock(cpu);
	if (mode == SLAT_SHARED) {
		__atomic_store_n(&cpu->holds_shared, false, __ATOMIC_RELEASE);
	} else if (mode == SLAT_EXCLUSIVE) {
		__atomic_fetch_sub(&cpu->block->lock.writers, 1, __ATOMIC_SEQ_CST);
		pass_turn(cpu->block);
	}
	slat_block_try_expire(cpu->block);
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
