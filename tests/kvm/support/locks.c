// SPDX-License-Identifier: MIT
#include "locks.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fail.h"
#include "harness/sysfs.h"

#define LOCK_STAT "/proc/lock_stat"
/* Columns after the lock's name: 2 of contention, 4 of waiting times, 1 of bounces. */
#define COLUMNS_BEFORE_ACQUISITIONS 7

void start_counting_locks(void)
{
	sysfs_write(LOCK_STAT, "0");
}

/* The writers' line ends its name with -W only if there is a readers' line too. */
static uint64_t acquisitions(bool with_readers)
{
	FILE *file = fopen(LOCK_STAT, "r");
	uint64_t taken = 0;
	char line[512];

	if (!file)
		fail(LOCK_STAT ": %m");
	while (fgets(line, sizeof(line), file)) {
		char *name = strstr(line, "->mmu_lock"), *column = name ? strchr(name, ':') : NULL;

		if (!column || (!with_readers && strstr(name, "-R:")))
			continue;
		column++;
		for (int skipped = 0; skipped < COLUMNS_BEFORE_ACQUISITIONS; skipped++)
			strtod(column, &column);
		taken += strtoull(column, NULL, 10);
	}
	fclose(file);
	return taken;
}

uint64_t locks_taken(void)
{
	return acquisitions(true);
}

uint64_t write_locks_taken(void)
{
	return acquisitions(false);
}
