/* SPDX-License-Identifier: MIT */
/*
 * All that a vCPU ever does: one access to each page of a region. The same loop is compiled into
 * KVM's guest and into the software vCPUs, so that both make the same accesses.
 */
#ifndef CLI_BENCH_PASSES_PASS_H
#define CLI_BENCH_PASSES_PASS_H

#include <stdint.h>

#include "harness/guest.h"

enum access {
	ACCESS_READ,
	/* Puts a return instruction at the start of the page. */
	ACCESS_WRITE,
	/* Calls it. */
	ACCESS_EXECUTE,
};

struct pass {
	uint64_t gpa;
	uint64_t pages;
	uint64_t page_bytes;
	/* This share of the pages is written. The seed and a page's address decide which. */
	unsigned int write_percent;
	unsigned int seed;
	/* What the other pages get. */
	enum access otherwise;
};

GUEST_INLINE bool pass_writes(const struct pass *pass, uint64_t gpa)
{
	return pattern_word(gpa, pass->seed) % 100 < pass->write_percent;
}

GUEST_INLINE void pass_run(const struct pass *pass,
			   void (*touch)(void *context, uint64_t gpa, enum access access),
			   void *context)
{
	for (uint64_t page = 0; page < pass->pages; page++) {
		uint64_t gpa = pass->gpa + page * pass->page_bytes;

		touch(context, gpa, pass_writes(pass, gpa) ? ACCESS_WRITE : pass->otherwise);
	}
}

/* Runs inside KVM's guest, and takes the members of a struct pass over 4 KiB pages. */
void guest_pass(uint64_t gpa, uint64_t pages, uint64_t write_percent, uint64_t seed,
		uint64_t otherwise);

#endif
