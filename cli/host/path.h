/* SPDX-License-Identifier: MIT */
/* Paths into the host's /sys and /proc, or into a copy of /sys. */
#ifndef CLI_HOST_PATH_H
#define CLI_HOST_PATH_H

#include <limits.h>

#define SYSFS "/sys"

struct path {
	char text[PATH_MAX];
};

__attribute__((format(printf, 1, 2))) struct path make_path(const char *format, ...);

/* The value of --sysfs, which is refused unless it is a folder. */
const char *parse_sysfs(const char *text);

#endif
