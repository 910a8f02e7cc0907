/* SPDX-License-Identifier: MIT */
#include "failing_calls.h"

#include <errno.h>
#include <stdint.h>
#include <sys/types.h>

struct fault writes = { .bytes_left = SIZE_MAX }, reads = { .bytes_left = SIZE_MAX };
void (*after_write)(void);
int swap_file;
_Thread_local size_t memaligns_left = SIZE_MAX;

ssize_t __real_pwrite64(int file, const void *from, size_t bytes, off_t offset);
ssize_t __real_pread64(int file, void *to, size_t bytes, off_t offset);
int __real_posix_memalign(void **memory, size_t alignment, size_t bytes);

/* How many of @bytes to move, or -1. */
static ssize_t allow(struct fault *fault, size_t bytes)
{
	if (fault->piece) {
		fault->interrupted = !fault->interrupted;
		errno = EINTR;
		return fault->interrupted ? -1
					  : (ssize_t)(bytes < fault->piece ? bytes : fault->piece);
	}
	if (!fault->bytes_left && fault->error) {
		errno = fault->error;
		return -1;
	}
	bytes = bytes < fault->bytes_left ? bytes : fault->bytes_left;
	fault->bytes_left -= bytes;
	return (ssize_t)bytes;
}

ssize_t __wrap_pwrite64(int file, const void *from, size_t bytes, off_t offset)
{
	void (*then)(void) = after_write;
	ssize_t moved = allow(&writes, bytes);

	swap_file = file;
	if (moved > 0)
		moved = __real_pwrite64(file, from, (size_t)moved, offset);
	after_write = NULL;
	if (then)
		then();
	return moved;
}

ssize_t __wrap_pread64(int file, void *to, size_t bytes, off_t offset)
{
	const ssize_t allowed = allow(&reads, bytes);

	return allowed > 0 ? __real_pread64(file, to, (size_t)allowed, offset) : allowed;
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes)
{
	if (!memaligns_left)
		return ENOMEM;
	memaligns_left--;
	return __real_posix_memalign(memory, alignment, bytes);
}
