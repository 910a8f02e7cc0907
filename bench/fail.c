/* SPDX-License-Identifier: MIT */
#include "fail.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *running_row, *running_side;

void set_failure_context(const char *row, const char *side)
{
	running_row = row;
	running_side = side;
}

static void complain(const char *format, va_list arguments)
{
	fflush(stdout);
	fputs("bench: ", stderr);
	if (running_row)
		fprintf(stderr, "%s, %s: ", running_row, running_side);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
}

void fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	complain(format, arguments);
	va_end(arguments);
	/* Another thread may still be running. */
	_exit(1);
}

void refuse(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	complain(format, arguments);
	va_end(arguments);
	_exit(2);
}

void *allocate_or_fail(unsigned long count, unsigned long size)
{
	void *memory = calloc(count, size);

	if (!memory)
		fail("no memory for %lu items of %lu bytes", count, size);
	return memory;
}
