/* SPDX-License-Identifier: MIT */
/*
 * Eviction. A copy of the pages is written while they are still mapped, so a failed write changes
 * nothing, and no invalidation stays open while the disk works. Once they are unmapped they are
 * compared with the copy, and written again if the guest got in between.
 */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "bits.h"
#include "machine.h"
#include "swap_file.h"
#include "swap_state.h"

/* One turn at reclaiming picks no more than this, so that a fault never waits for long. */
#define BATCH_BYTES ((uint64_t)256 << 10)
#define BATCH_VICTIMS 64U

/* A fault evicts ahead for the next ones, but no more than this share of the limit. */
#define LIMIT_PER_BATCH 32U

/* Pages of one mapping that this thread is moving. */
struct run {
	struct slat_swap_mapping *mapping;
	size_t first;
	size_t end;
};

static size_t bytes_of(struct run run)
{
	return (run.end - run.first) * run.mapping->vm->page_bytes;
}

static enum slat_result store(struct run run, const char *contents)
{
	const struct slat_swap_vm *vm = run.mapping->vm;

	for (size_t i = run.first; i < run.end; i++)
		run.mapping->pages[i].checksum = slat_swap_checksum(
			contents + (i - run.first) * vm->page_bytes, vm->page_bytes);
	return slat_swap_file_write(vm->swap->file, slat_swap_offset(run.mapping, run.first),
				    contents, bytes_of(run));
}

/* vCPUs may be writing. */
static void copy_live(uint64_t *to, const uint64_t *from, size_t bytes)
{
	for (size_t i = 0; i < bytes / sizeof(*to); i++)
		to[i] = __atomic_load_n(&from[i], __ATOMIC_RELAXED);
}

static enum slat_result move_out(struct run run)
{
	struct slat_agent *agent = run.mapping->vm->thread->agent;
	char *memory = slat_swap_memory(run.mapping, run.first),
	     *copy = run.mapping->vm->swap->copy;
	const struct slat_hva start = SLAT_HVA((uintptr_t)memory);
	const size_t bytes = bytes_of(run);
	const bool copied = bytes <= SLAT_SWAP_COPY_BYTES;
	enum slat_result result = SLAT_OK;
	int cause;

	if (copied) {
		copy_live((uint64_t *)copy, (const uint64_t *)memory, bytes);
		result = store(run, copy);
		if (result != SLAT_OK)
			return result;
	}

	slat_swap_cannot_fail(slat_vm_invalidate_begin(agent, start, bytes));
	if (!copied || memcmp(copy, memory, bytes) != 0)
		result = store(run, memory);
	cause = errno;
	/* If the kernel refuses, as for locked memory, the file has the pages all the same. */
	if (result == SLAT_OK)
		madvise(memory, bytes, MADV_DONTNEED);
	slat_swap_cannot_fail(slat_vm_invalidate_end(agent, start, bytes));
	errno = cause;
	return result;
}

/* Under the lock. */
static void settle(struct run run, bool evicted)
{
	struct slat_swap *swap = run.mapping->vm->swap;

	for (size_t i = run.first; i < run.end; i++) {
		run.mapping->pages[i].place = evicted ? SLAT_SWAP_IN_FILE : SLAT_SWAP_IN_MEMORY;
		slat_swap_note(run.mapping, i, evicted ? SLAT_PAGE_EVICTED : SLAT_PAGE_KEPT);
	}
	if (evicted) {
		swap->stats.resident_bytes -= bytes_of(run);
		swap->stats.swapped_bytes += bytes_of(run);
		swap->stats.evicted_bytes += bytes_of(run);
	}
	pthread_cond_broadcast(&swap->changed);
}

/* Under the lock. False if the host has pinned one of the pages since they were picked. */
static bool try_claim(struct run run)
{
	for (size_t i = run.first; i < run.end; i++)
		if (run.mapping->pages[i].pins)
			return false;
	for (size_t i = run.first; i < run.end; i++)
		run.mapping->pages[i].place = SLAT_SWAP_MOVING;
	return true;
}

/* After a failure, the remaining victims go back untried. */
static enum slat_result evict(struct slat_swap *swap, const struct slat_victim *victims,
			      size_t count)
{
	enum slat_result result = SLAT_OK;

	pthread_mutex_lock(&swap->lock);
	for (const struct slat_victim *victim = victims; victim < victims + count; victim++) {
		struct slat_swap_mapping *mapping = victim->context;
		const struct run run = { mapping, slat_swap_index(mapping, victim->start.value),
					 slat_swap_index(mapping,
							 victim->start.value + victim->bytes) };
		const bool claimed = result == SLAT_OK && try_claim(run);

		if (claimed) {
			pthread_mutex_unlock(&swap->lock);
			result = move_out(run);
			pthread_mutex_lock(&swap->lock);
			swap->stats.failed_writes += result != SLAT_OK;
		}
		settle(run, claimed && result == SLAT_OK);
	}
	pthread_mutex_unlock(&swap->lock);
	return result;
}

static uint64_t nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t begin_turn(struct slat_swap *swap)
{
	pthread_mutex_lock(&swap->reclaiming);
	return nanoseconds();
}

static void end_turn(struct slat_swap *swap, uint64_t began)
{
	pthread_mutex_lock(&swap->lock);
	swap->stats.reclaim_nanoseconds += nanoseconds() - began;
	pthread_mutex_unlock(&swap->lock);
	pthread_mutex_unlock(&swap->reclaiming);
}

/* Nothing could be picked. That is final unless a page has come since, or is on its way. */
static enum slat_result wait_for_a_chance(struct slat_swap *swap, uint64_t chances, uint64_t target)
{
	bool hopeful;

	pthread_mutex_lock(&swap->lock);
	while (swap->arriving && swap->chances == chances)
		pthread_cond_wait(&swap->changed, &swap->lock);
	hopeful = swap->chances != chances || swap->stats.resident_bytes <= target;
	pthread_mutex_unlock(&swap->lock);
	return hopeful ? SLAT_OK : SLAT_NO_MEMORY;
}

/* Evicts a batch if more than @target is in memory, and at least @ahead then. Sets *@done if not.
 */
static enum slat_result take_turn(struct slat_swap *swap, uint64_t target, uint64_t ahead,
				  bool *done)
{
	const uint64_t began = begin_turn(swap);
	struct slat_victim victims[BATCH_VICTIMS];
	enum slat_result result = SLAT_OK;
	uint64_t resident, chances;

	pthread_mutex_lock(&swap->lock);
	resident = swap->stats.resident_bytes;
	chances = swap->chances;
	pthread_mutex_unlock(&swap->lock);

	*done = resident <= target;
	if (!*done) {
		const uint64_t bytes = slat_min(slat_max(resident - target, ahead), BATCH_BYTES);
		const size_t count =
			slat_reclaim_pick(swap->reclaim, bytes, victims, BATCH_VICTIMS);

		result = count ? evict(swap, victims, count)
			       : wait_for_a_chance(swap, chances, target);
	}
	end_turn(swap, began);
	return result;
}

enum slat_result slat_swap_make_room(struct slat_swap *swap, uint64_t bytes)
{
	uint64_t limit;
	bool done;

	pthread_mutex_lock(&swap->lock);
	limit = swap->limit;
	pthread_mutex_unlock(&swap->lock);
	return take_turn(swap, limit - bytes, limit / LIMIT_PER_BATCH, &done);
}

enum slat_result slat_swap_trim(struct slat_swap *swap, uint64_t bytes)
{
	enum slat_result result = SLAT_OK;

	for (bool done = false; !done && result == SLAT_OK;)
		result = take_turn(swap, bytes, 0, &done);
	return result;
}

enum slat_result slat_swap_age(struct slat_swap *swap, unsigned int flags)
{
	const uint64_t began = begin_turn(swap);
	const enum slat_result result = slat_reclaim_age(swap->reclaim, flags);

	end_turn(swap, began);
	return result;
}
