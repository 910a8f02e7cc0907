/* SPDX-License-Identifier: MIT */
/*
 * Critical sections that other threads can wait out, like RCU read-side critical sections. A thread
 * is in one while it is in a mode, and a vCPU while it accesses guest memory.
 *
 * The owner opens its section and then reads a flag. A waiter sets the flag, calls
 * slat_section_fence(), and then reads the section. So either the owner sees the flag, or the
 * waiter sees the open section. With @membarrier the waiter pays for both sides of that ordering,
 * and the owner runs no locked instruction.
 */
#ifndef SLAT_POSIX_SECTION_H
#define SLAT_POSIX_SECTION_H

#include <slat/port.h>

#include "seam.h"

struct slat_section {
	/* A sequence count, which is odd while the section is open. Also a futex. */
	uint32_t sequence;
	uint32_t sleepers;
};

/* Registers the process for membarrier(2). The result is @membarrier for the calls below. */
bool slat_section_try_membarrier(void);

void slat_section_fence(bool membarrier);

/* After slat_section_fence(). Returns once the section, if it is open now, has closed. */
void slat_section_wait(struct slat_section *section, bool membarrier);

void slat_section_wake(struct slat_section *section);

static inline void slat_section_advance(struct slat_section *section, bool membarrier)
{
	uint32_t next = __atomic_load_n(&section->sequence, __ATOMIC_RELAXED) + 1;

	if (slat_likely(membarrier)) {
		__atomic_store_n(&section->sequence, next, __ATOMIC_RELEASE);
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
	} else {
		__atomic_store_n(&section->sequence, next, __ATOMIC_SEQ_CST);
	}
}

/* Read the flag with __ATOMIC_SEQ_CST next. */
static inline void slat_section_open(struct slat_section *section, bool membarrier)
{
	slat_section_advance(section, membarrier);
}

static inline void slat_section_close(struct slat_section *section, bool membarrier)
{
	slat_section_advance(section, membarrier);
	if (slat_unlikely(__atomic_load_n(&section->sleepers, __ATOMIC_SEQ_CST)))
		slat_section_wake(section);
}

/* For waits that nothing will wake. Yields, then sleeps longer as @attempt rises, up to 4 ms. */
void slat_back_off(unsigned int attempt);

/* As relax() in host.h. */
void slat_relax_thread(void *context);

#endif
