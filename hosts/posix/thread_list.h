/* SPDX-License-Identifier: MIT */
/* The list of threads. */
#ifndef SLAT_POSIX_THREAD_LIST_H
#define SLAT_POSIX_THREAD_LIST_H

#include <slat/posix.h>

/* A thread that is attached, but has no agent yet. NULL if there is no memory. */
struct slat_posix_thread *slat_threads_claim(struct slat_posix *posix);
void slat_threads_release(struct slat_posix_thread *thread);

void slat_threads_free_all(struct slat_posix *posix);

#endif
