// SPDX-License-Identifier: MIT
#include "memory.h"

#include "fail.h"
#include "harness/sysfs.h"
#include "size.h"

uint64_t meminfo_bytes(const char *label)
{
	return sysfs_read_number("/proc/meminfo", label) << 10;
}

void memory_must_have(uint64_t bytes, const char *what_for, const char *remedy)
{
	uint64_t available = meminfo_bytes("MemAvailable:");

	if (bytes > available)
		fail("the guest needs %s of memory for %s, and this machine has %s available; %s",
		     size_text(bytes), what_for, size_text(available), remedy);
}
