/* SPDX-License-Identifier: MIT */
#include "caches.h"

#include "hardware/check.h"
#include "machine.h"

#define MAX_RUNS 4096U

struct run {
	uint64_t start;
	uint64_t end;
};

/* No two runs touch. */
static struct pages {
	size_t count;
	struct run runs[MAX_RUNS];
} data, code;

void caches_reset(void)
{
	data.count = 0;
	code.count = 0;
}

static void add(struct pages *pages, struct run run)
{
	size_t kept = 0;

	for (size_t i = 0; i < pages->count; i++) {
		const struct run old = pages->runs[i];

		if (old.end < run.start || run.end < old.start) {
			pages->runs[kept++] = old;
			continue;
		}
		run.start = old.start < run.start ? old.start : run.start;
		run.end = old.end > run.end ? old.end : run.end;
	}
	require(kept < MAX_RUNS, "raise MAX_RUNS");
	pages->runs[kept] = run;
	pages->count = kept + 1;
}

static bool holds(const struct pages *pages, struct run run)
{
	for (size_t i = pages->count; i--;)
		if (pages->runs[i].start <= run.start && run.end <= pages->runs[i].end)
			return true;
	return false;
}

void maintain_caches(void *caller, struct slat_hpa start, uint64_t bytes, unsigned int work)
{
	const struct run run = { start.value, start.value + bytes };

	require(caller == me && me->mode >= MODE_SHARED && bytes &&
			!((run.start | bytes) % span(0)) && work &&
			!(work & ~(SLAT_CLEAN_DATA | SLAT_INVALIDATE_CODE)),
		"maintain_caches() got wrong arguments");
	machine.count.maintained_bytes += bytes;
	/* What is maintained stays so. */
	if (tracer)
		tracer->touch(&data, !holds(&data, run) || !holds(&code, run));
	if (work & SLAT_CLEAN_DATA)
		add(&data, run);
	if (work & SLAT_INVALIDATE_CODE)
		add(&code, run);
}

void expect_maintained(struct decoded leaf, unsigned int level)
{
	const struct run run = { leaf.address, leaf.address + span(level) };

	trace_read(&data);
	require(leaf.type != SLAT_MEMORY_NORMAL || holds(&data, run),
		"%#" PRIx64 " is mapped cacheable, and was not cleaned", leaf.address);
	require(!(leaf.allowed & SLAT_EXECUTE) || holds(&code, run),
		"%#" PRIx64 " is executable, and old instructions may be cached", leaf.address);
}
