/* SPDX-License-Identifier: MIT */
/* Grace periods, by epochs. CPUs expire batches as they leave a mode, so no timer is needed. */
#ifndef SLAT_BLOCK_GRACE_H
#define SLAT_BLOCK_GRACE_H

#include "state.h"

void slat_block_read_lock(struct slat_block_cpu *cpu);
void slat_block_read_unlock(struct slat_block_cpu *cpu);

/* Expires the batches whose time has come, unless another CPU is at it. */
void slat_block_try_expire(struct slat_block *block);

/* The callbacks of host.h. */
void slat_block_after_grace_period(void *context, struct slat_table *batch);
void slat_block_wait_for_grace_period(void *caller);

#endif
