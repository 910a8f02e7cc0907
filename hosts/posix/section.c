/* SPDX-License-Identifier: MIT */
/* Waiting for another thread: on a futex until its critical section ends, or by backing off. */
#include "section.h"

#include <limits.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "seam.h"

/* About as long as a running thread stays in a section. After that, it is likely descheduled. */
#define SPINS 64

bool slat_section_try_membarrier(void)
{
	return !syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
}

void slat_section_fence(bool membarrier)
{
	/* Readers run no barrier of their own, so going on without this would corrupt the guest. */
	if (membarrier && syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0)) {
		perror("slat: membarrier(2) stopped working; allow it in the seccomp filter");
		abort();
	}
}

static void pause_cpu(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

static uint32_t read_sequence(const struct slat_section *section)
{
	return __atomic_load_n(&section->sequence, __ATOMIC_SEQ_CST);
}

void slat_section_wait(struct slat_section *section, bool membarrier)
{
	uint32_t open = read_sequence(section);

	if (!(open & 1))
		return;
	for (unsigned int spin = 0; spin < SPINS; spin++) {
		if (read_sequence(section) != open)
			return;
		pause_cpu();
	}

	/*
	 * Either slat_section_close() sees sleepers and wakes us, or we see its new count and do
	 * not sleep. The fence rules out both missing the other.
	 */
	__atomic_fetch_add(&section->sleepers, 1, __ATOMIC_SEQ_CST);
	slat_section_fence(membarrier);
	while (read_sequence(section) == open)
		syscall(SYS_futex, &section->sequence, FUTEX_WAIT_PRIVATE, open, NULL, NULL, 0);
	__atomic_fetch_sub(&section->sleepers, 1, __ATOMIC_RELAXED);
}

void slat_section_wake(struct slat_section *section)
{
	syscall(SYS_futex, &section->sequence, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

/* sched_yield() serves if the other thread is running, or is next on this CPU. */
#define YIELDS 2U
#define FIRST_SLEEP_NS 64000L
#define MAX_DOUBLINGS 6U

void slat_back_off(unsigned int attempt)
{
	struct timespec pause = { 0 };

	if (attempt < YIELDS) {
		sched_yield();
		return;
	}
	pause.tv_nsec = FIRST_SLEEP_NS << slat_min(attempt - YIELDS, MAX_DOUBLINGS);
	nanosleep(&pause, NULL);
}

/* The engine does not say where one wait ends and the next begins, so every few calls sleep. */
void slat_relax_thread(void *context)
{
	static _Thread_local unsigned int calls;

	(void)context;
	slat_back_off(calls++ % (YIELDS + 1));
}
