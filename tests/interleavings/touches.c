/* SPDX-License-Identifier: MIT */
/* Makes a step of each thing that the engine does to shared memory, and names its place. */
#include "hardware/check.h"
#include "model/machine.h"
#include "pause.h"
#include "tree/state.h"

/* The tree itself moves from play to play. */
static const char marks, generation;

/* A write is traced by the model, if it takes effect. */
static void touch_entries(const uint64_t *slot, size_t count)
{
	const struct frame *frame;
	size_t index;

	/* Neither a copy on the stack nor a table that is being built is shared. */
	if (!is_in_window(slot) || frame_holding(slot)->state == FRAME_SPARE)
		return;
	frame = frame_holding(slot);
	index = (size_t)(slot - frame->entries);
	if (entry_makes_a_step(frame, index) || entry_makes_a_step(frame, index + count - 1))
		trace_step();
	for (size_t i = 0; i < count; i++)
		trace_entry(&slot[i], false);
}

void slat_pause_before(enum slat_touch what, const void *place)
{
	if (!tracer || machine.inspecting)
		return;
	if (what == SLAT_TOUCH_ENTRY || what == SLAT_TOUCH_PAIR) {
		touch_entries(place, what == SLAT_TOUCH_PAIR ? 2 : 1);
		return;
	}

	if (what == SLAT_TOUCH_LOG) {
		trace_step();
		trace_write(place);
		return;
	}

	/* All under the lock of the marks is one step, as it stores at most one that others see. */
	if (!machine.tree->nx_list.lock.taken)
		trace_step();
	if (what == SLAT_TOUCH_NX_STATE)
		trace_read(&frame_of(place)->header);
	if (what == SLAT_TOUCH_NX_STATE || what == SLAT_TOUCH_NX_LOCK)
		tracer->touch(&marks, what == SLAT_TOUCH_NX_LOCK);
	else
		tracer->touch(&generation, what == SLAT_TOUCH_NEW_GENERATION);
}
