/* SPDX-License-Identifier: MIT */
/* The host that a block gives its VM. */
#ifndef SLAT_BLOCK_CALLBACKS_H
#define SLAT_BLOCK_CALLBACKS_H

#include "state.h"

/* Sets @block->host. */
void slat_block_init_host(struct slat_block *block, uintptr_t table_offset);

#endif
