// SPDX-License-Identifier: MIT
#include "reclaim_functions.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RECLAIM_FUNCTION "try_to_free_mem_cgroup_pages\n"
#define AGING_FUNCTIONS "__mmu_notifier_*young*\n"

/* The kernel's own lines come first and in order: "address kind name". Hidden addresses are 0. */
struct reclaim_functions reclaim_functions_find(void)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	struct reclaim_functions found = {};
	struct function *open = NULL;
	char line[1024], *rest;

	while (symbols && fgets(line, sizeof(line), symbols)) {
		const uint64_t address = strtoull(line, &rest, 16);
		const char *name = rest + strnlen(rest, 3);
		const bool ages = *name == '_' && !fnmatch(AGING_FUNCTIONS, name, 0);

		if (open && address > open->start) {
			open->end = address;
			open = NULL;
		}
		if (address && found.count < MAX_RECLAIM_FUNCTIONS &&
		    (ages || !strcmp(name, RECLAIM_FUNCTION))) {
			open = &found.all[found.count++];
			*open = (struct function){ .start = address, .ages = ages };
		}
	}
	if (symbols)
		fclose(symbols);
	return found;
}
