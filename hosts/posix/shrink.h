/* SPDX-License-Identifier: MIT */
/* The process's VMs, for slat_posix_shrink(). */
#ifndef SLAT_POSIX_SHRINK_H
#define SLAT_POSIX_SHRINK_H

#include <slat/posix.h>

/* Before the VM is made. */
enum slat_result slat_shrink_enlist(struct slat_posix *posix, const struct slat_host *host);
/* Once it is. */
void slat_shrink_watch(struct slat_posix *posix);
/* After it has been destroyed. Ignores one that never enlisted. */
void slat_shrink_delist(struct slat_posix *posix);

#endif
