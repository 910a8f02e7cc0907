/* SPDX-License-Identifier: MIT */
/* The swap file's system calls, and the checksum of its pages. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "swap_state.h"

static bool is_out_of_space(void)
{
	return errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
}

enum slat_result slat_swap_file_open(const char *directory, bool cached, int *file)
{
	char path[PATH_MAX];

	if (!*directory ||
	    snprintf(path, sizeof(path), "%s/slat-swap-XXXXXX", directory) >= (int)sizeof(path)) {
		errno = *directory ? ENAMETOOLONG : ENOENT;
		return SLAT_BAD_DIRECTORY;
	}
	*file = mkostemp(path, O_CLOEXEC);
	if (*file < 0)
		return is_out_of_space() ? SLAT_SWAP_FULL : SLAT_BAD_DIRECTORY;
	unlink(path);
	/* A file system that has no direct I/O refuses, and serves all the same. */
	if (!cached)
		fcntl(*file, F_SETFL, O_DIRECT);
	return SLAT_OK;
}

/* After a short transfer, the call for the rest either goes on or names the cause. */
static bool transfer(int file, uint64_t offset, char *memory, size_t bytes, bool writing)
{
	for (size_t done = 0; done < bytes;) {
		const off_t at = (off_t)(offset + done);
		const ssize_t moved = writing ? pwrite(file, memory + done, bytes - done, at)
					      : pread(file, memory + done, bytes - done, at);

		if (moved > 0) {
			done += (size_t)moved;
		} else if (!moved) {
			errno = EIO;
			return false;
		} else if (errno != EINTR) {
			return false;
		}
	}
	return true;
}

enum slat_result slat_swap_file_write(int file, uint64_t offset, const char *from, size_t bytes)
{
	if (transfer(file, offset, (char *)from, bytes, true))
		return SLAT_OK;
	return is_out_of_space() ? SLAT_SWAP_FULL : SLAT_SWAP_WRITE_FAILED;
}

enum slat_result slat_swap_file_read(int file, uint64_t offset, char *to, size_t bytes)
{
	return transfer(file, offset, to, bytes, false) ? SLAT_OK : SLAT_SWAP_READ_FAILED;
}

void slat_swap_file_discard(int file, uint64_t offset, uint64_t bytes)
{
	fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)bytes);
}

/* Each step is one-to-one in the sum and in the word, and the shift brings high bits down. */
uint32_t slat_swap_checksum(const char *page, size_t bytes)
{
	uint64_t sum = bytes;

	for (size_t at = 0; at < bytes; at += sizeof(sum)) {
		uint64_t word;

		memcpy(&word, page + at, sizeof(word));
		sum = (sum ^ word) * 0x9e3779b97f4a7c15;
		sum ^= sum >> 32;
	}
	return (uint32_t)sum;
}
