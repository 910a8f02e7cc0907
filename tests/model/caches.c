/* SPDX-License-Identifier: MIT */
#include "caches.h"

#include "hardware/check.h"
#include "inspect.h"
#include "machine.h"

#define MAX_RUNS 4096U
#define MAX_USED_PAGES 64U

struct run {
	uint64_t start;
	uint64_t end;
};

/* No two runs touch. */
static struct pages {
	size_t count;
	struct run runs[MAX_RUNS];
} data, code;

/* Pages that the guest has used, perhaps around the caches, so that the host's lines are stale. */
static struct used_page {
	uint64_t gpa;
	uint64_t hpa;
} used[MAX_USED_PAGES];
static size_t used_count;

void caches_reset(void)
{
	data.count = 0;
	code.count = 0;
	used_count = 0;
}

static bool is_still_mapped(struct used_page page)
{
	unsigned int level;
	const uint64_t entry = *last_entry(page.gpa, &level);
	const struct decoded leaf = arch->decode(entry, level);

	return leaf.kind == ENTRY_LEAF && leaf.address + page.gpa % span(level) == page.hpa;
}

static bool is_in_a_tlb(struct used_page page)
{
	for (const struct cpu *cpu = machine.cpus; cpu < machine.cpus + CPU_COUNT; cpu++)
		for (size_t i = 0; i < cpu->cached; i++)
			if (cpu->cache[i].entry.kind == ENTRY_LEAF &&
			    page.gpa - cpu->cache[i].gpa < cpu->cache[i].bytes)
				return true;
	return false;
}

void note_guest_use(uint64_t gpa, uint64_t hpa)
{
	const struct used_page page = { block_start(gpa, 0), block_start(hpa, 0) };

	trace_write(used);
	for (size_t i = used_count; i--;)
		if (used[i].gpa == page.gpa && used[i].hpa == page.hpa)
			return;
	/* A test that sweeps memory is judged by its first pages. */
	if (used_count < MAX_USED_PAGES)
		used[used_count++] = page;
}

/* Cleaning a page that the guest can still reach is in vain: it may write there again. */
static void forget_unreachable(struct run run)
{
	for (size_t i = used_count; i--;) {
		if (used[i].hpa < run.start || used[i].hpa >= run.end)
			continue;
		trace_write(used);
		trace_read(machine.cpus);
		if (!is_still_mapped(used[i]) && !is_in_a_tlb(used[i]))
			used[i] = used[--used_count];
	}
}

void expect_unmapped_pages_clean(void)
{
	trace_read(used);
	for (size_t i = 0; i < used_count; i++)
		require(is_still_mapped(used[i]),
			"%#" PRIx64 " left the tree, and was not cleaned after its flush",
			used[i].hpa);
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
	if (work & SLAT_CLEAN_DATA) {
		add(&data, run);
		forget_unreachable(run);
	}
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
