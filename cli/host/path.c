// SPDX-License-Identifier: MIT
#include "path.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "fail.h"

struct path make_path(const char *format, ...)
{
	struct path path;
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(path.text, sizeof(path.text), format, arguments);
	va_end(arguments);
	if (length >= (int)sizeof(path.text))
		refuse("the path of sysfs is too long; give a shorter one");
	return path;
}

const char *parse_sysfs(const char *text)
{
	struct stat folder;

	if (stat(text, &folder) || !S_ISDIR(folder.st_mode))
		refuse("'%s' is not a folder; give --sysfs a host's /sys, or a copy of it", text);
	return text;
}
