/* SPDX-License-Identifier: MIT */
/* Undoing what a run has done to the host, however the run ends. */
#ifndef CLI_BENCH_SUPERVISOR_H
#define CLI_BENCH_SUPERVISOR_H

/*
 * Returns in a child, so call it before starting any thread. This process stays behind, calls
 * @clean_up when the child has ended, and exits with its status. That also covers what no handler
 * could: the child is the one that the OOM killer would pick.
 */
void continue_in_child(void (*clean_up)(void *context), void *context);

#endif
