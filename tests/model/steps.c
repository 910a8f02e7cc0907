/* SPDX-License-Identifier: MIT */
/* The engine's pause points, and which of them make a step. */
#include "hardware/check.h"
#include "ops.h"
#include "pause.h"
#include "rules.h"
#include "tree/state.h"

/* Scenarios use the first few entries of a table, and its last. */
#define FIRST_FEW 4U

void machine_step(bool after_change)
{
	if (machine.at_each_step)
		machine.at_each_step();
	if (after_change || !me->strides)
		thread_step();
}

static void count_read(void)
{
	machine.count.reads++;
	if (!me->freeing_batch && ++me->reads_since_offer > machine.count.most_reads_between_offers)
		machine.count.most_reads_between_offers = me->reads_since_offer;
}

void expect_marks_unlocked(void)
{
	require(!machine.tree || !machine.tree->nx_list.lock.taken,
		"the list of marked tables is locked");
}

static bool is_used_by_scenarios(const struct frame *frame, size_t index)
{
	/* Where the root holds leaves, BASE lies further in. */
	if (frame->level == arch->levels - 1 && index - index_at(BASE, frame->level) < FIRST_FEW)
		return true;
	return index < FIRST_FEW || index == entries_at(frame->level) - 1;
}

bool entry_makes_a_step(const struct frame *frame, size_t index)
{
	if (machine.options.step_entries)
		return index < machine.options.step_entries || frame == machine.root;
	return (exhaustive && !machine.options.few_steps) || is_used_by_scenarios(frame, index);
}

void trace_entry(const uint64_t *slot, bool writes)
{
	const struct frame *frame = frame_holding(slot);
	const bool apart = entry_makes_a_step(frame, (size_t)(slot - frame->entries));

	trace_read(&frame->header);
	tracer->touch(apart ? (const void *)slot : &frame->entries, writes);
}

void slat_pause_point(enum slat_pause when, const uint64_t *ptep)
{
	const struct frame *frame;
	size_t index;

	if (when == SLAT_PAUSE_AFTER_STATE_READ) {
		machine_step(false);
		return;
	}
	frame = frame_holding(ptep);
	index = (size_t)(ptep - frame->entries);
	if (machine.inspecting || frame->state == FRAME_SPARE)
		return;
	require(index < entries_at(frame->level), "an access past the end of a table");
	expect_marks_unlocked();
	if (when == SLAT_PAUSE_AFTER_READ)
		count_read();
	if (when == SLAT_PAUSE_AFTER_WRITE)
		check_writes(frame, ptep);
	if (entry_makes_a_step(frame, index))
		machine_step(when == SLAT_PAUSE_AFTER_WRITE && is_used_by_scenarios(frame, index));
	/* Nothing else runs between here and the write. */
	if (when == SLAT_PAUSE_BEFORE_WRITE) {
		me->writing = ptep;
		me->overwritten[0] = ptep[0];
		me->overwritten[1] = index ? ptep[-1] : 0;
	}
}
