// SPDX-License-Identifier: MIT
#include "progress.h"

#include <stdio.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

void show_progress(size_t done, size_t trials)
{
	if (!isatty(STDERR_FILENO))
		return;
	if (done < trials)
		fprintf(stderr, "trial %zu of %zu\r", done + 1, trials);
	else
		fputs(ERASE_LINE, stderr);
}
