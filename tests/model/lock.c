/* SPDX-License-Identifier: MIT */
/* The embedder's modes. Whenever the last thread leaves its mode, nothing may be stale. */
#include "hardware/check.h"
#include "inspect.h"
#include "machine.h"

uint64_t tick(void)
{
	static uint64_t now;

	return ++now;
}

static bool others_reach(enum mode mode)
{
	for (const struct thread *other = threads; other < threads + THREAD_COUNT; other++)
		if (other != me && other->mode >= mode)
			return true;
	return false;
}

void enter(enum mode mode)
{
	require(me->mode == MODE_UNLOCKED, "the test entered a mode twice");
	if (machine.options.exclusive_only)
		mode = MODE_EXCLUSIVE;
	if (mode != MODE_LOCKLESS) {
		me->wants_lock = true;
		while (others_reach(mode == MODE_SHARED ? MODE_EXCLUSIVE : MODE_SHARED))
			thread_wait();
		me->wants_lock = false;
	}
	me->mode = mode;
	me->entered_at = tick();
	me->reads_since_offer = 0;
}

void leave(void)
{
	me->mode = MODE_UNLOCKED;
	if (!others_reach(MODE_LOCKLESS)) {
		expect_nothing_stale();
		log_hand_over();
	}
	grace_poll();
}

enum slat_result leave_with(enum slat_result result)
{
	leave();
	return result;
}

bool lock_is_wanted(void)
{
	for (const struct thread *thread = threads; thread < threads + THREAD_COUNT; thread++)
		if (thread->wants_lock)
			return true;
	return false;
}

/* Exclusive mode is no critical section, so it holds no grace period up. */
bool has_reader_since(uint64_t time)
{
	for (const struct thread *thread = threads; thread < threads + THREAD_COUNT; thread++)
		if ((thread->mode == MODE_LOCKLESS || thread->mode == MODE_SHARED) &&
		    thread->entered_at < time)
			return true;
	return false;
}
