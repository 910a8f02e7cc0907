// SPDX-License-Identifier: MIT
/* The host learns which pages the guest has used. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fail.h"
#include "harness/sysfs.h"
#include "support/host.h"
#include "support/ram.h"

#define BLOCKS 4
#define PAGES (BLOCKS * PAGES_IN_2M)

#define LRU_GEN "/sys/kernel/debug/lru_gen"
#define MAX_SWAPPINESS 200

/* MGLRU's view of a memory cgroup, on a machine with one node. */
struct generations {
	unsigned long cgroup_id;
	unsigned long youngest;
};

static struct generations find_generations(const char *cgroup)
{
	FILE *file = fopen(LRU_GEN, "r");
	struct generations found = {};
	bool inside = false;
	char line[256];

	if (!file)
		fail(LRU_GEN ": %m");
	/* "memcg ID /NAME", then " node N", then a line for each generation, oldest first. */
	while (fgets(line, sizeof(line), file)) {
		char *rest;

		line[strcspn(line, "\n")] = '\0';
		if (!strncmp(line, "memcg", strlen("memcg"))) {
			unsigned long id = strtoul(line + strlen("memcg"), &rest, 10);

			inside = !strcmp(rest + strspn(rest, " /"), cgroup);
			if (inside)
				found.cgroup_id = id;
		} else if (inside && !strstr(line, "node")) {
			found.youngest = strtoul(line, NULL, 10);
		}
	}
	fclose(file);
	if (!found.cgroup_id)
		fail("MGLRU does not know the cgroup %s", cgroup);
	return found;
}

static struct generations enter_new_cgroup(void)
{
	char name[32], path[96];

	snprintf(name, sizeof(name), "aging-%d", getpid());
	snprintf(path, sizeof(path), "/sys/fs/cgroup/%s", name);
	must(mkdir(path, 0755));
	snprintf(path, sizeof(path), "/sys/fs/cgroup/%s/cgroup.procs", name);
	sysfs_write(path, "%d", getpid());
	return find_generations(name);
}

/* New pages wait in a batch before they join a generation. MADV_COLD empties that first. */
static void drain_new_pages(void)
{
	must(madvise(memory_map(SIZE_4K, BACKING_SMALL), SIZE_4K, MADV_COLD));
}

/* Moves what was accessed into the youngest generation, and opens a new one. */
static void age(struct generations *generations)
{
	sysfs_write(LRU_GEN, "+ %lu 0 %lu 1 1", generations->cgroup_id, generations->youngest++);
}

static void evict_all_but_two_generations(const struct generations *generations)
{
	sysfs_write(LRU_GEN, "- %lu 0 %lu %d", generations->cgroup_id, generations->youngest - 2,
		    MAX_SWAPPINESS);
}

/* If aging cleared nothing, the cold pages would stay; if it reported nothing, the hot would go. */
static void cold_pages_are_evicted(const struct test_case *test)
{
	struct generations generations = enter_new_cgroup();
	struct ram *ram = ram_create_mapped(test, PAGES);
	size_t pages_in_leaf = test->backing == BACKING_SMALL ? 1 : PAGES_IN_2M;
	size_t first_hot = PAGES_IN_2M + 300, hot_pages = 400;

	drain_new_pages();
	for (int round = 0; round < 3; round++)
		age(&generations);
	/* Only the guest touches them, and aging has taken no leaf away. */
	expect_equal(ram_write(ram, first_hot, hot_pages, 1), 0);
	age(&generations);
	evict_all_but_two_generations(&generations);

	for (size_t page = 0; page < PAGES; page++) {
		bool hot = page / pages_in_leaf >= first_hot / pages_in_leaf &&
			   page / pages_in_leaf <= (first_hot + hot_pages - 1) / pages_in_leaf;

		if (host_page_is_swapped(ram_host(ram, page)) == hot)
			fail("page %zu is %s", page,
			     hot ? "hot but was evicted" : "cold but stayed");
	}
	ram_read_all(ram);
}

static void removed_leaves_report_accesses(const struct test_case *test)
{
	struct ram *ram = ram_create_mapped(test, PAGES);

	/* Clears the host's own record, and does not ask KVM. */
	sysfs_write("/proc/self/clear_refs", "1");
	expect_equal(memory_smaps_bytes(ram_host(ram, 0), "Referenced:"), 0);
	ram_invalidate(ram, 0, PAGES / 2);
	expect_equal(memory_smaps_bytes(ram_host(ram, 0), "Referenced:"), PAGES / 2 * SIZE_4K);
	retire_roots(ram->vm);
	expect_equal(memory_smaps_bytes(ram_host(ram, 0), "Referenced:"), PAGES * SIZE_4K);
}

const struct test_case aging_cases[] = {
	{ "aging/cold-small-pages-are-evicted", cold_pages_are_evicted, SMALL },
	{ "aging/cold-huge-pages-are-evicted", cold_pages_are_evicted, THP },
	{ "aging/removed-small-leaves-report-accesses", removed_leaves_report_accesses, SMALL },
	{ "aging/removed-huge-leaves-report-accesses", removed_leaves_report_accesses, THP },
	{},
};
