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

#include "seam.h"
#include "modes.h"
#include "swap_state.h"

/* A trim gives way after each batch, so that a fault never waits for long. */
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

static enum slat_result write_run(struct run run, const char *contents)
{
	const struct slat_swap_vm *vm = run.mapping->vm;

	for (size_t i = run.first; i < run.end; i++)
		run.mapping->pages[i].checksum = slat_swap_checksum(
			contents + (i - run.first) * vm->page_bytes, vm->page_bytes);
	return slat_swap_file_write(vm->swap->file, slat_swap_offset(run.mapping, run.first),
				    contents, bytes_of(run));
}

/* vCPUs may be writing. A torn copy is found by the comparison after the unmap. */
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
		result = write_run(run, copy);
		if (result != SLAT_OK)
			return result;
	}

	/* This zaps the PTEs and flushes the TLBs, so no vCPU writes after the comparison. */
	slat_cannot_fail(slat_vm_invalidate_begin(agent, start, bytes));
	if (!copied || memcmp(copy, memory, bytes) != 0)
		result = write_run(run, memory);
	cause = errno;
	/* If the kernel refuses, as for locked memory, the file has the pages all the same. */
	if (result == SLAT_OK)
		madvise(memory, bytes, MADV_DONTNEED);
	slat_cannot_fail(slat_vm_invalidate_end(agent, start, bytes));
	errno = cause;
	return result;
}

/* Under the lock. */
static void finish_eviction(struct run run, bool evicted)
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

/* Under the lock, which it drops. After a failure, the remaining victims go back untried. */
static enum slat_result evict(struct slat_swap *swap, const struct slat_victim *victims,
			      size_t count)
{
	enum slat_result result = SLAT_OK;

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
		finish_eviction(run, claimed && result == SLAT_OK);
	}
	return result;
}

static uint64_t nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The holder of reclaim_lock enters modes of any of the VMs, so it may be waiting for ours. */
static void assert_all_unlocked(struct slat_swap *swap)
{
	pthread_mutex_lock(&swap->lock);
	for (const struct slat_swap_mapping *each = swap->mappings; each; each = each->next)
		slat_assert_unlocked(each->vm->thread->posix, "ages or evicts swappable pages");
	pthread_mutex_unlock(&swap->lock);
}

/* Takes both locks, and starts the clock. end_reclaim() drops only reclaim_lock. */
static uint64_t begin_reclaim(struct slat_swap *swap)
{
	if (slat_may_be_in_mode())
		assert_all_unlocked(swap);
	pthread_mutex_lock(&swap->reclaim_lock);
	pthread_mutex_lock(&swap->lock);
	return nanoseconds();
}

static void end_reclaim(struct slat_swap *swap, uint64_t began)
{
	swap->stats.reclaim_nanoseconds += nanoseconds() - began;
	pthread_mutex_unlock(&swap->reclaim_lock);
}

/* Under both locks, with more than @target in memory. Evicts a batch, of @ahead bytes if it can. */
static enum slat_result evict_batch(struct slat_swap *swap, uint64_t target, uint64_t ahead)
{
	const uint64_t excess = swap->stats.resident_bytes - target,
		       evictable_sequence = swap->evictable_sequence;
	struct slat_victim victims[BATCH_VICTIMS];
	size_t count;

	pthread_mutex_unlock(&swap->lock);
	count = slat_reclaim_pick(swap->reclaim, slat_min(slat_max(excess, ahead), BATCH_BYTES),
				  victims, BATCH_VICTIMS);
	pthread_mutex_lock(&swap->lock);
	if (count)
		return evict(swap, victims, count);

	/* Nothing could be picked. That is final unless a page has come since, or is on its way. */
	while (swap->arriving && swap->evictable_sequence == evictable_sequence)
		pthread_cond_wait(&swap->changed, &swap->lock);
	return swap->evictable_sequence != evictable_sequence ||
			       swap->stats.resident_bytes <= target
		       ? SLAT_OK
		       : SLAT_NO_MEMORY;
}

static bool lacks_room(const struct slat_swap *swap, const struct slat_swap_page *page,
		       uint64_t bytes)
{
	return (page->place == SLAT_SWAP_UNTOUCHED || page->place == SLAT_SWAP_IN_FILE) &&
	       swap->stats.resident_bytes + bytes > swap->limit;
}

enum slat_result slat_swap_make_room(struct slat_swap *swap, const struct slat_swap_page *page,
				     uint64_t bytes)
{
	enum slat_result result = SLAT_OK;
	uint64_t began;

	pthread_mutex_unlock(&swap->lock);
	began = begin_reclaim(swap);
	swap->held_back = bytes;
	while (result == SLAT_OK && lacks_room(swap, page, bytes))
		result = evict_batch(swap, swap->limit - bytes, swap->limit / LIMIT_PER_BATCH);
	swap->held_back = 0;
	end_reclaim(swap, began);
	/* A batch that failed may have freed enough all the same. */
	return lacks_room(swap, page, bytes) ? result : SLAT_OK;
}

enum slat_result slat_swap_trim(struct slat_swap *swap, uint64_t bytes)
{
	enum slat_result result = SLAT_OK;

	for (bool done = false; !done && result == SLAT_OK;) {
		const uint64_t began = begin_reclaim(swap);

		done = swap->stats.resident_bytes <= bytes;
		if (!done)
			result = evict_batch(swap, bytes, 0);
		end_reclaim(swap, began);
		pthread_mutex_unlock(&swap->lock);
	}
	return result;
}

enum slat_result slat_swap_age(struct slat_swap *swap, unsigned int flags)
{
	const uint64_t began = begin_reclaim(swap);
	enum slat_result result;

	pthread_mutex_unlock(&swap->lock);
	result = slat_reclaim_age(swap->reclaim, flags);
	pthread_mutex_lock(&swap->lock);
	end_reclaim(swap, began);
	pthread_mutex_unlock(&swap->lock);
	return result;
}
