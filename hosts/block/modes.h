/* SPDX-License-Identifier: MIT */
/*
 * The three modes of host.h, on spinning alone: a reader-writer lock, and RCU grace periods. These
 * are the callbacks of host.h, where @caller is a slat_block_cpu and @context a slat_block.
 */
#ifndef SLAT_BLOCK_MODES_H
#define SLAT_BLOCK_MODES_H

#include "layout.h"

void slat_block_lock(void *caller, enum slat_mode mode);
void slat_block_unlock(void *caller, enum slat_mode mode);
bool slat_block_should_yield(void *caller);
void slat_block_yield(void *caller);

void slat_block_after_grace_period(void *context, struct slat_table *batch);
void slat_block_wait_for_grace_period(void *caller);

#endif
