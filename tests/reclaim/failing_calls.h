/* SPDX-License-Identifier: MIT */
/* The C library's calls that the linker sends through failing_calls.c, to fail on demand. */
#ifndef TESTS_RECLAIM_FAILING_CALLS_H
#define TESTS_RECLAIM_FAILING_CALLS_H

#include <stdbool.h>
#include <stddef.h>

struct fault {
	/* Once so many bytes have been moved, calls fail with @error, or move nothing if it is 0.
	 */
	size_t bytes_left;
	int error;
	/* If not 0, every other call is interrupted, and the rest move no more than this. */
	size_t piece;
	bool interrupted;
};

extern struct fault writes, reads;
/* Runs once, after the next write. */
extern void (*after_write)(void);
/* The one that was written last. */
extern int swap_file;
/* How many more of this thread's calls of posix_memalign() succeed. */
extern _Thread_local size_t memaligns_left;

#endif
