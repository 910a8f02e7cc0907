/* SPDX-License-Identifier: MIT */
/* The harness has no error returns: what goes wrong ends the process, with the reason. */
#ifndef HARNESS_FAIL_H
#define HARNESS_FAIL_H

#include <err.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#define fail(...) errx(1, __VA_ARGS__)
#define must(call) must_succeed(call, #call)
#define must_ioctl(fd, request, argument) must_succeed(ioctl(fd, request, argument), #request)

static inline int must_succeed(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return (int)result;
}

static inline void *must_calloc(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		err(1, "calloc");
	return memory;
}

#endif
