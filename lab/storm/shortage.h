/* SPDX-License-Identifier: MIT */
/* KVM's allocations fail at random, and every ioctl that ends in ENOMEM is made again. */
#ifndef STORM_SHORTAGE_H
#define STORM_SHORTAGE_H

#include <stddef.h>

/* For the caller, and the threads that it starts from now on. */
void start_shortage(void);
void stop_shortage(void);

/* The control: from now on this page is missing from every dirty log. */
void lose_dirty_bit(size_t page);

#endif
