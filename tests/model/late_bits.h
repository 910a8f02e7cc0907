/* SPDX-License-Identifier: MIT */
/*
 * POWER's late R and C. With machine.writes_late, some CPU has always just read a leaf that stops
 * being valid. It marks the entry, and makes its write, at the last moment: in the flush.
 */
#ifndef TESTS_LATE_BITS_H
#define TESTS_LATE_BITS_H

#include "hardware/arch.h"

void late_bits_reset(void);

/* The leaf @entry, which mapped @gpa, has just been replaced in @slot by an invalid one. */
void note_late_access(uint64_t *slot, uint64_t entry, uint64_t gpa, unsigned int level);

void finish_late_accesses(struct slat_range flushed);

#endif
