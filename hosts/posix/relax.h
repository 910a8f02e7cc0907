/* SPDX-License-Identifier: MIT */
/* Waiting for another thread where nothing will signal that it is done. */
#ifndef SLAT_POSIX_RELAX_H
#define SLAT_POSIX_RELAX_H

/* Gives the CPU away, for longer as @attempt rises from 0, and for 4 ms at most. */
void slat_back_off(unsigned int attempt);

/* As relax() in host.h. */
void slat_relax_thread(void *context);

#endif
