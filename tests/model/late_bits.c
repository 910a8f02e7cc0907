/* SPDX-License-Identifier: MIT */
#include "late_bits.h"

#include "hardware/check.h"
#include "machine.h"

#define MAX_IN_FLIGHT 4U

static struct access {
	uint64_t *slot;
	uint64_t gpa;
	uint64_t hpa;
	unsigned int level;
	bool writes;
} in_flight[MAX_IN_FLIGHT];
static size_t count;

void late_bits_reset(void)
{
	count = 0;
}

void note_late_access(uint64_t *slot, uint64_t entry, uint64_t gpa, unsigned int level)
{
	const struct decoded leaf = arch->decode(entry, level);
	const bool writes = (leaf.allowed & SLAT_WRITE) && !(entry & arch->dirty_bit);

	if (arch->marks_late && machine.writes_late && !machine.retired && count < MAX_IN_FLIGHT)
		in_flight[count++] = (struct access){ slot, gpa, leaf.address, level, writes };
}

void finish_late_accesses(struct slat_range flushed)
{
	size_t kept = 0;

	for (const struct access *access = in_flight; access < in_flight + count; access++) {
		if (!overlaps(flushed, access->gpa, span(access->level))) {
			in_flight[kept++] = *access;
			continue;
		}
		require(arch->decode(*access->slot, access->level).kind == ENTRY_INVALID,
			"the entry for %#" PRIx64 " was reused before its flush", access->gpa);
		if (tracer)
			trace_entry(access->slot, true);
		*access->slot |= arch->accessed_bit | (access->writes ? arch->dirty_bit : 0);
		if (access->writes)
			log_guest_write(access->gpa, access->hpa);
	}
	count = kept;
}
