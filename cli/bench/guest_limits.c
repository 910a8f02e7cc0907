// SPDX-License-Identifier: MIT
#include "guest_limits.h"

#include "fail.h"
#include "harness/sysfs.h"
#include "size.h"

void guest_must_fit(uint64_t bytes, uint64_t address_space, const char *remedy)
{
	if (bytes > address_space - GUEST_BASE)
		refuse("a guest of %s does not fit %d address bits, whose first %s are reserved; %s",
		       size_text(bytes), __builtin_ctzll(address_space), size_text(GUEST_BASE),
		       remedy);
}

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
