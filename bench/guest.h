/* SPDX-License-Identifier: MIT */
/* A guest that consists of page tables only, on one side. One exists at a time. */
#ifndef BENCH_GUEST_H
#define BENCH_GUEST_H

#include "sides/side.h"
#include "size.h"

struct guest {
	const struct side *side;
	struct vm *vm;
	uint64_t pages;
	/* An untimed run that yields at every chance, and checks which pages are reported. */
	bool rehearsal;
	/* The row's own data, which is freed along with the guest. */
	void *data;
};

/* With room for leaves as small as @smallest. */
struct guest guest_create(const struct side *side, uint64_t pages, enum leaf_size smallest,
			  bool rehearsal);
/* Fails the run if the side leaks. */
void guest_destroy(struct guest *guest);

/* Each maps the whole guest writable, accessed and dirty. */
/* Replaces the empty VM by one whose pages the host has mapped. */
void guest_make_resident(struct guest *guest);

void guest_fault_in(struct guest *guest, enum leaf_size size);
void guest_fault_in_small(struct guest *guest);
void guest_fault_in_and_split(struct guest *guest);

/* Sets the bits of about @percent of the pages. They are the same ones each time. */
void guest_choose_pages(const struct guest *guest, uint64_t *bitmap, unsigned int percent);

#endif
