/* SPDX-License-Identifier: MIT */
/*
 * The lock. Shared mode sets a flag of the CPU's own. While any CPU wants exclusive mode, all take
 * tickets, and get in in that order.
 */
#ifndef SLAT_BLOCK_LOCK_H
#define SLAT_BLOCK_LOCK_H

#include "state.h"

/* The callbacks of host.h. */
void slat_block_lock(void *caller, enum slat_mode mode);
void slat_block_unlock(void *caller, enum slat_mode mode);
bool slat_block_should_yield(void *caller);
void slat_block_yield(void *caller);

#endif
