// SPDX-License-Identifier: MIT
#include "sysfs.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "fail.h"

void sysfs_write(const char *path, const char *format, ...)
{
	int fd = must_succeed(open(path, O_WRONLY | O_TRUNC), path);
	va_list arguments;

	va_start(arguments, format);
	must_succeed(vdprintf(fd, format, arguments), path);
	va_end(arguments);
	close(fd);
}

char sysfs_read_char(const char *path)
{
	int fd = must_succeed(open(path, O_RDONLY), path);
	char first;

	if (read(fd, &first, 1) != 1)
		fail("cannot read %s", path);
	close(fd);
	return first;
}

static bool starts_with(const char *line, const char *prefix)
{
	return !strncmp(line, prefix, strlen(prefix));
}

uint64_t sysfs_read_number_in(const char *path, const char *section, const char *label)
{
	FILE *file = fopen(path, "r");
	bool inside = false;
	char *line = NULL;
	size_t room;

	if (!file)
		fail("cannot read %s: %m", path);
	while (getline(&line, &room, file) > 0) {
		inside = inside || starts_with(line, section);
		if (inside && starts_with(line, label)) {
			const uint64_t number = strtoull(line + strlen(label), NULL, 10);

			free(line);
			fclose(file);
			return number;
		}
	}
	fail("%s has no '%s%s'", path, section, label);
}

uint64_t sysfs_read_number(const char *path, const char *label)
{
	return sysfs_read_number_in(path, "", label);
}
