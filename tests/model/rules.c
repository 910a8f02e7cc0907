/* SPDX-License-Identifier: MIT */
#include "rules.h"

#include "caches.h"
#include "format/format.h"
#include "hardware/check.h"
#include "late_bits.h"
#include "machine.h"

static struct decoded decode_checked(uint64_t entry, unsigned int level)
{
	struct decoded decoded = arch->decode(entry, level);
	unsigned int flags = machine.options.tree_flags;

	require(decoded.kind != ENTRY_MISCONFIGURED, "%#" PRIx64 " is misconfigured at level %u",
		entry, level);
	if (decoded.kind != ENTRY_LEAF)
		return decoded;
	require(decoded.allowed != SLAT_EXECUTE || (flags & SLAT_TREE_EXECUTE_ONLY),
		"an execute-only leaf on a CPU without them");
	require(!level || !(decoded.allowed & SLAT_EXECUTE) || !(flags & SLAT_TREE_NX_HUGE_PAGES),
		"an executable huge leaf under the NX rule");
	require(!machine.options.leaf_sizes || level < machine.options.leaf_sizes,
		"a leaf of a size that the tree must not use");
	if (arch->needs_cache_maintenance)
		expect_maintained(decoded, level);
	return decoded;
}

/* A table that is linked below a detached one shares its fate. */
static void link_table(const struct frame *parent, uint64_t hpa, uint64_t gpa)
{
	struct frame *frame = frame_at(hpa);

	require(frame->state == FRAME_SPARE, "a table was linked twice");
	trace_read(&parent->state);
	frame->state = parent->state;
	frame->unlinked_at = parent->unlinked_at;
	frame->needs_flush = parent->needs_flush;
	frame->level = parent->level - 1;
	frame->gpa = gpa;
	for (unsigned int i = 0; i < entries_at(frame->level); i++) {
		struct decoded child;

		if (frame->entries[i] == machine.empty)
			continue;
		child = decode_checked(frame->entries[i], frame->level);
		if (child.kind == ENTRY_TABLE)
			link_table(frame, child.address, gpa + i * span(frame->level));
	}
}

static void unlink_table(struct frame *frame)
{
	trace_write(&frame->state);
	/* Only a flush that comes after this counts. */
	trace_read(machine.cpus);
	if (frame->state == FRAME_UNLINKED)
		return;
	frame->state = FRAME_UNLINKED;
	frame->unlinked_at = tick();
	frame->needs_flush = !machine.retired;
	for (unsigned int i = 0; frame->level && i < entries_at(frame->level); i++) {
		struct decoded child = arch->decode(frame->entries[i], frame->level);

		if (child.kind == ENTRY_TABLE)
			unlink_table(frame_at(child.address));
	}
}

static void check_valid_to_valid(struct decoded old, struct decoded new)
{
	if (old.kind == new.kind)
		require(old.address == new.address &&old.type == new.type,
			"an entry was pointed elsewhere in one step");
	else
		require(!arch->break_before_make, "a change of size without a break");
}

/* Whatever is still cached for a new entry's addresses must be able to live beside it. */
static void check_against_cache(struct cached *cached, uint64_t gpa, unsigned int level,
				struct decoded old, struct decoded new)
{
	if ((me->aging_without_flush && !arch->accessed_bit) ||
	    (me->closing_window && !cached->dirty))
		cached->outlived_access = true;
	if (old.kind != ENTRY_INVALID || new.kind == ENTRY_INVALID)
		return;
	if (arch->break_before_make)
		require(cached->entry.kind == ENTRY_TABLE
				? cached->level > level
				: cached->level == level && new.kind == ENTRY_LEAF,
			"an entry was made before its break was flushed");
	if (cached->entry.kind == ENTRY_LEAF && new.kind == ENTRY_LEAF)
		require(cached->entry.address - cached->gpa == new.address - gpa &&
				cached->entry.type == new.type,
			"a leaf was installed while another page was cached for it");
}

/* Such a leaf is zapped without a flush. */
static bool claims_to_be_unused(uint64_t entry, struct decoded decoded)
{
	return decoded.kind == ENTRY_LEAF && (entry & arch_format()->sw_ahead) &&
	       (~entry & arch->accessed_bit);
}

static void expect_in_no_tlb(uint64_t gpa)
{
	for (const struct cpu *cpu = machine.cpus; cpu < machine.cpus + CPU_COUNT; cpu++)
		for (size_t i = 0; i < cpu->cached; i++)
			require(cpu->cache[i].entry.kind != ENTRY_LEAF ||
					gpa - cpu->cache[i].gpa >= cpu->cache[i].bytes,
				"%#" PRIx64 " is marked as never used, and a TLB holds it", gpa);
}

/* A scan passes over such a table, so every write below must walk through the entry. */
static bool claims_to_be_idle(uint64_t entry, struct decoded decoded)
{
	return decoded.kind == ENTRY_TABLE && arch->table_accessed_bit &&
	       !(entry & (arch->table_accessed_bit | arch_format()->table_stamp));
}

static void expect_nothing_cached_below(uint64_t gpa, unsigned int level)
{
	trace_read(machine.cpus);
	for (const struct cpu *cpu = machine.cpus; cpu < machine.cpus + CPU_COUNT; cpu++)
		for (size_t i = 0; i < cpu->cached; i++)
			require(cpu->cache[i].level > level ||
					cpu->cache[i].gpa - gpa >= span(level),
				"the table for %#" PRIx64 " is marked as idle, and is cached", gpa);
}

/* Changing a leaf's flags is judged without a look at the CPUs, unless that hides it from them. */
static void trace_write_of(const struct frame *frame, const uint64_t *slot, struct decoded old,
			   struct decoded new)
{
	const bool hides = (me->aging_without_flush && !arch->accessed_bit) || me->closing_window;
	const bool late = arch->marks_late && old.kind == ENTRY_LEAF && new.kind == ENTRY_INVALID;

	trace_entry(slot, true);
	if (hides || late || (old.kind == ENTRY_INVALID && new.kind != ENTRY_INVALID)) {
		trace_read(&frame->state);
		tracer->touch(machine.cpus, hides || late);
	}
}

static void check_write(const struct frame *frame, const uint64_t *slot, uint64_t overwritten)
{
	unsigned int level = frame->level;
	uint64_t gpa = frame->gpa + (uint64_t)(slot - frame->entries) * span(level);
	struct decoded old = arch->decode(overwritten, level);
	struct decoded new = decode_checked(*slot, level);

	machine.count.writes++;
	unseen_stores += walkers_lag() && old.kind == ENTRY_INVALID && new.kind != ENTRY_INVALID;
	require(me->mode != MODE_UNLOCKED || me->freeing_batch, "a write from outside any mode");
	if (old.kind != ENTRY_INVALID && new.kind != ENTRY_INVALID)
		check_valid_to_valid(old, new);
	if (old.kind == ENTRY_TABLE && new.kind != ENTRY_TABLE)
		unlink_table(frame_at(old.address));
	if (old.kind != ENTRY_TABLE && new.kind == ENTRY_TABLE)
		link_table(frame, new.address, gpa);
	if (tracer)
		trace_write_of(frame, slot, old, new);
	if (frame->state != FRAME_LINKED)
		return;
	if (claims_to_be_unused(*slot, new))
		expect_in_no_tlb(gpa);
	if (claims_to_be_idle(*slot, new))
		expect_nothing_cached_below(gpa, level);
	if (old.kind == ENTRY_LEAF && new.kind == ENTRY_INVALID)
		note_late_access(&frame->entries[slot - frame->entries], overwritten, gpa, level);
	for (struct cpu *cpu = machine.cpus; cpu < machine.cpus + CPU_COUNT; cpu++)
		for (struct cached *cached = cpu->cache;
		     cpu->cached && cached < cpu->cache + cpu->cached; cached++)
			if (overlaps(SLAT_RANGE(gpa, span(level)), cached->gpa, cached->bytes))
				check_against_cache(cached, gpa, level, old, new);
}

/* Two neighbours may be written in one step. Check both before anything else can run. */
void check_writes(const struct frame *frame, const uint64_t *slot)
{
	if (!me->writing)
		return;
	if (slot != me->writing) {
		require(slot + 1 == me->writing, "a write without its pause point");
		check_write(frame, slot, me->overwritten[1]);
	}
	check_write(frame, me->writing, me->overwritten[0]);
	me->writing = NULL;
}
