/* SPDX-License-Identifier: MIT */
/*
 * What a swap is made of. It has two locks, taken in this order:
 *
 *   reclaim_lock  is held for aging or eviction. A fault needs it only if memory is full.
 *   lock          guards the pages' states, the counts and the list of mappings. It is never held
 *                 across I/O or a call that enters a mode, so a look-up may take it in shared mode.
 */
#ifndef SLAT_POSIX_SWAP_STATE_H
#define SLAT_POSIX_SWAP_STATE_H

#include <pthread.h>

#include <slat/swap.h>

#include "seam.h"

/* Runs up to this size are written to the file from a copy, while they are still mapped. */
#define SLAT_SWAP_COPY_BYTES ((size_t)2 << 20)

enum slat_swap_place {
	SLAT_SWAP_UNTOUCHED,
	SLAT_SWAP_IN_MEMORY,
	SLAT_SWAP_IN_FILE,
	/* One thread is moving it in or out, and owns its memory and its checksum. */
	SLAT_SWAP_MOVING,
};

#define SLAT_SWAP_MAX_PINS ((1U << 30) - 1)

struct slat_swap_page {
	uint32_t checksum;
	uint32_t place : 2;
	uint32_t pins : 30;
};

struct slat_swap_vm {
	struct slat_swap *swap;
	struct slat_reclaim_vm *member;
	/* Used by the thread that holds reclaim_lock. */
	struct slat_posix_thread *thread;
	size_t page_bytes;
	/* Bytes of the limit that are set aside for it: its minimum, plus one page. */
	uint64_t reserve;
};

/* From slat_swap_map(). It has a stretch of the file to itself, which is sparse. */
struct slat_swap_mapping {
	/* In the order of their offsets. */
	struct slat_swap_mapping *next;
	struct slat_swap_vm *vm;
	struct slat_area *area;
	char *memory;
	size_t bytes;
	uint64_t offset;
	/* References held by calls that have dropped the lock. Unmapping waits for them. */
	size_t refcount;
	size_t pinned_pages;
	bool closing;
	struct slat_swap_page pages[];
};

struct slat_swap {
	int file;

	pthread_mutex_t reclaim_lock;
	struct slat_reclaim *reclaim;
	char *copy;

	pthread_mutex_t lock;
	/* Signalled when a page's I/O ends, or a closing mapping loses its last reference. */
	pthread_cond_t changed;
	struct slat_swap_mapping *mappings;
	uint64_t limit;
	uint64_t reserved;
	/* The room that a fault is evicting for. Others must leave it, or it could starve. */
	uint64_t held_back;
	/* Pages that count as resident, but that the reclaimer does not know of yet. */
	size_t arriving;
	/* Incremented whenever a page becomes evictable: it arrives, or is unpinned. */
	uint64_t evictable_sequence;
	struct slat_swap_stats stats;
};

static inline size_t slat_swap_index(const struct slat_swap_mapping *mapping, uint64_t address)
{
	return (address - (uintptr_t)mapping->memory) / mapping->vm->page_bytes;
}

static inline char *slat_swap_memory(const struct slat_swap_mapping *mapping, size_t index)
{
	return mapping->memory + index * mapping->vm->page_bytes;
}

static inline uint64_t slat_swap_offset(const struct slat_swap_mapping *mapping, size_t index)
{
	return mapping->offset + index * mapping->vm->page_bytes;
}

/* Under the lock, so that the reclaimer hears of a page's changes in their order. */
static inline void slat_swap_note(const struct slat_swap_mapping *mapping, size_t index,
				  enum slat_page_event event)
{
	slat_cannot_fail(slat_reclaim_note(
		mapping->area, SLAT_HVA((uintptr_t)slat_swap_memory(mapping, index)), 1, event));
}

/* Under the lock. The mapping of any VM that holds @address, or NULL. */
struct slat_swap_mapping *slat_swap_mapping_at(const struct slat_swap *swap, uint64_t address);

/* Takes the lock, unless it fails, and finds the VM's mapping that holds all of these bytes. */
enum slat_result slat_swap_lock_range(const struct slat_posix *posix, const void *start,
				      uint64_t bytes, struct slat_swap_mapping **mapping);

/*
 * Under the lock, which it drops meanwhile. Evicts until the @bytes of @page fit under the limit,
 * or another thread is bringing it in. That still holds on return.
 */
enum slat_result slat_swap_make_room(struct slat_swap *swap, const struct slat_swap_page *page,
				     uint64_t bytes);

/* The swap's part of find_page(). Sets *@page_bytes if the address is the swap's. */
enum slat_result slat_swap_find_page(const struct slat_swap_vm *vm, struct slat_hva address,
				     unsigned int flags, uint64_t *page_bytes);

/* swap_file.c: the system calls. On an error, errno has the cause. */

enum slat_result slat_swap_file_open(const char *directory, bool cached, int *file);

/* Both move all of the bytes, or fail. */
enum slat_result slat_swap_file_write(int file, uint64_t offset, const char *from, size_t bytes);
enum slat_result slat_swap_file_read(int file, uint64_t offset, char *to, size_t bytes);

/* Gives the disk space back, if the file system can. */
void slat_swap_file_discard(int file, uint64_t offset, uint64_t bytes);

/* A hole in the file, or a write that the disk dropped, reads without an error. This finds them. */
uint32_t slat_swap_checksum(const char *page, size_t bytes);

#endif
