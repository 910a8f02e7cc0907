/* SPDX-License-Identifier: MIT */
#include "section.h"

#include <limits.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* About as long as a running thread stays in a section. After that, it is likely descheduled. */
#define SPINS 64

bool slat_section_try_membarrier(void)
{
	return !syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
}

void slat_section_fence(bool membarrier)
{
	/* Owners rely on it by now, so going on without it would corrupt the guest. */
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

static uint32_t steps_of(const struct slat_section *section)
{
	return __atomic_load_n(&section->steps, __ATOMIC_SEQ_CST);
}

void slat_section_wait(struct slat_section *section, bool membarrier)
{
	uint32_t open = steps_of(section);

	if (!(open & 1))
		return;
	for (unsigned int spin = 0; spin < SPINS; spin++) {
		if (steps_of(section) != open)
			return;
		pause_cpu();
	}

	/* The same handshake again, with slat_section_close(): sleepers is the flag. */
	__atomic_fetch_add(&section->sleepers, 1, __ATOMIC_SEQ_CST);
	slat_section_fence(membarrier);
	while (steps_of(section) == open)
		syscall(SYS_futex, &section->steps, FUTEX_WAIT_PRIVATE, open, NULL, NULL, 0);
	__atomic_fetch_sub(&section->sleepers, 1, __ATOMIC_RELAXED);
}

void slat_section_wake(struct slat_section *section)
{
	syscall(SYS_futex, &section->steps, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}
