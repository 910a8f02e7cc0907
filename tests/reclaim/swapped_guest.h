/* SPDX-License-Identifier: MIT */
/* Guests whose memory is one mapping of a swap, behind one slot at address 0. */
#ifndef TESTS_RECLAIM_SWAPPED_GUEST_H
#define TESTS_RECLAIM_SWAPPED_GUEST_H

#include <slat/swap.h>

#include "hosts/hosts.h"

struct swapped_guest {
	struct slat_posix *posix;
	struct slat_vcpu *vcpu;
	struct slat_slot *slot;
	char *ram;
	uint64_t page_bytes;
	size_t pages;
};

extern struct slat_swap *swap;
/* If set, runs once, after the swap has answered a look-up. */
extern void (*after_look_up)(void);
/* If not 0, the embedder's find_page() says that every host page is so large. */
extern uint64_t claimed_page_bytes;

/* The file is in the current folder. */
void start_swap(uint64_t limit, unsigned int flags);
/* Fails if pages are still counted. */
void stop_swap(void);
struct slat_swap_stats swap_stats(void);

/* A VM that has joined no swap. */
struct slat_posix *create_posix(uint64_t page_bytes);
void start_swapped_guest(struct swapped_guest *guest, size_t pages, uint64_t page_bytes,
			 struct slat_reclaim_vm_config config);
void stop_swapped_guest(struct swapped_guest *guest);

static inline struct slat_agent *agent_of(const struct swapped_guest *guest)
{
	return slat_posix_agent(slat_vcpu_thread(guest->vcpu));
}

/* The guest writes words at both ends of a page that depend on @version, or reads them back. */
enum slat_result try_write_page(const struct swapped_guest *guest, size_t page, uint64_t version);
enum slat_result try_check_page(const struct swapped_guest *guest, size_t page, uint64_t version);
void write_pages(const struct swapped_guest *guest, uint64_t version);
void check_pages(const struct swapped_guest *guest, uint64_t version);

/* What the kernel says. A base page counts whole if any of it is there. */
uint64_t bytes_in_core(const struct swapped_guest *guest);

#endif
