/* SPDX-License-Identifier: MIT */
/* The swap file's system calls. On an error, errno has the cause. */
#ifndef SLAT_POSIX_SWAP_FILE_H
#define SLAT_POSIX_SWAP_FILE_H

#include <slat/types.h>

enum slat_result slat_swap_file_open(const char *directory, bool cached, int *file);

/* Both move all of the bytes, or fail. */
enum slat_result slat_swap_file_write(int file, uint64_t offset, const char *from, size_t bytes);
enum slat_result slat_swap_file_read(int file, uint64_t offset, char *to, size_t bytes);

/* Gives the disk space back, if the file system can. */
void slat_swap_file_discard(int file, uint64_t offset, uint64_t bytes);

/* A hole in the file, or a write that the disk dropped, reads without an error. This finds them. */
uint32_t slat_swap_checksum(const char *page, size_t bytes);

#endif
