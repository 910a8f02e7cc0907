// SPDX-License-Identifier: MIT
#include "host.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "case.h"
#include "fail.h"
#include "harness/sysfs.h"

#define PAGEMAP_FRAME ((1UL << 55) - 1)
#define PAGEMAP_SWAPPED (1UL << 62)
#define PAGEMAP_PRESENT (1UL << 63)

bool host_linux_is_at_least(unsigned int major, unsigned int minor)
{
	struct utsname names;
	unsigned long found;
	char *rest;

	must(uname(&names));
	found = strtoul(names.release, &rest, 10);
	return found == major ? strtoul(rest + 1, NULL, 10) >= minor : found > major;
}

int64_t host_table_pages(void)
{
	/* Folds in what each CPU has counted for itself. */
	sysfs_write("/proc/sys/vm/stat_refresh", "1");
	return (int64_t)(sysfs_read_number("/proc/meminfo", "SecPageTables:") * 1024 / SIZE_4K);
}

void host_finish_grace_periods(void)
{
	sysfs_write("/sys/module/rcutree/parameters/do_rcu_barrier", "1");
}

static uint64_t pagemap_entry(const void *page)
{
	static _Thread_local int pagemap = -1;
	uint64_t entry;

	if (pagemap < 0)
		pagemap = must(open("/proc/self/pagemap", O_RDONLY));
	if (pread(pagemap, &entry, sizeof(entry),
		  (off_t)((uintptr_t)page / SIZE_4K * sizeof(entry))) != sizeof(entry))
		fail("cannot read /proc/self/pagemap");
	return entry;
}

bool host_page_is_swapped(const void *page)
{
	return pagemap_entry(page) & PAGEMAP_SWAPPED;
}

uint64_t host_page_frame(const void *page)
{
	uint64_t entry = pagemap_entry(page);

	return entry & PAGEMAP_PRESENT ? entry & PAGEMAP_FRAME : 0;
}

void host_scan_new_logs(bool scan)
{
	if (options.slat)
		sysfs_write(KVM_PARAMETER("dirty_log_scan"), "%d", scan);
}

void host_stop_nx_recovery(void)
{
	sysfs_write(KVM_PARAMETER("nx_huge_pages_recovery_ratio"), "0");
}
