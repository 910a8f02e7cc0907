/* SPDX-License-Identifier: MIT */
/* Undoing what a run has done to the host, however the run ends. */
#ifndef CLI_BENCH_SUPERVISOR_H
#define CLI_BENCH_SUPERVISOR_H

/*
 * Returns in a new process, the worker, so call it before starting any thread. This process stays
 * behind, and exits with the worker's status once @clean_up has run. That covers what no handler
 * could: SIGKILL to any one process of the run, the OOM killer's included, or to the shell's job.
 */
void continue_in_child(void (*clean_up)(void));

#endif
