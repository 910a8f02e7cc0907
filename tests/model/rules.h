/* SPDX-License-Identifier: MIT */
/* Each write of a live entry is held against the format's rules. */
#ifndef TESTS_RULES_H
#define TESTS_RULES_H

#include "memory.h"

/* The thread has just written @slot, which thread.writing announced. */
void check_writes(const struct frame *frame, const uint64_t *slot);

#endif
