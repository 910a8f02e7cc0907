/* SPDX-License-Identifier: MIT */
/* The kernel's small text files, under /sys and /proc. */
#ifndef HARNESS_SYSFS_H
#define HARNESS_SYSFS_H

#include <stdint.h>

__attribute__((format(printf, 2, 3))) void sysfs_write(const char *path, const char *format, ...);

/* The first character of the file, such as a parameter's Y or N. */
char sysfs_read_char(const char *path);

/* The number after the first @label that starts a line. An empty label takes the first line. */
uint64_t sysfs_read_number(const char *path, const char *label);

/* The same, from the first line that starts with @section on. */
uint64_t sysfs_read_number_in(const char *path, const char *section, const char *label);

#endif
