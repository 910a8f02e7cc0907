/* SPDX-License-Identifier: MIT */
/*
 * The embedder's modes. Whenever the last thread leaves its mode, nothing may be stale. To a
 * tracer, all threads' modes are one place.
 */
#include "caches.h"
#include "hardware/check.h"
#include "inspect.h"
#include "machine.h"

uint64_t tick(void)
{
	static uint64_t now;

	trace_read(threads);
	return ++now;
}

static bool others_reach(enum mode mode)
{
	for (const struct thread *other = threads; other < threads + THREAD_COUNT; other++)
		if (other != me && other->mode >= mode)
			return true;
	return false;
}

static bool try_to_enter(enum mode mode)
{
	trace_step();
	trace_write(threads);
	me->wants_lock = mode != MODE_LOCKLESS &&
			 others_reach(mode == MODE_SHARED ? MODE_EXCLUSIVE : MODE_SHARED);
	return !me->wants_lock;
}

void enter(enum mode mode)
{
	require(me->mode == MODE_UNLOCKED, "the test entered a mode twice");
	if (machine.options.exclusive_only)
		mode = MODE_EXCLUSIVE;
	while (!try_to_enter(mode))
		thread_wait();
	me->mode = mode;
	me->entered_at = tick();
	me->reads_since_offer = 0;
}

void leave(void)
{
	trace_step();
	trace_write(threads);
	me->mode = MODE_UNLOCKED;
	if (!others_reach(MODE_LOCKLESS)) {
		/* No other thread is in a mode, so only the guest could change what this sees. */
		trace_read(machine.cpus);
		expect_nothing_stale();
		expect_unmapped_pages_clean();
	}
	log_hand_over();
	grace_poll();
}

enum slat_result leave_with(enum slat_result result)
{
	leave();
	return result;
}

bool lock_is_wanted(void)
{
	trace_step();
	trace_read(threads);
	for (const struct thread *thread = threads; thread < threads + THREAD_COUNT; thread++)
		if (thread->wants_lock)
			return true;
	return false;
}

void close_section(void)
{
	trace_step();
	trace_write(threads);
	me->section = SECTION_CLOSED;
	grace_poll();
}

/* Exclusive mode alone is no critical section, so it holds no grace period up. */
static bool is_reader(const struct thread *thread)
{
	if (thread->mode == MODE_UNLOCKED || thread->section == SECTION_CLOSED)
		return false;
	return thread->mode != MODE_EXCLUSIVE || thread->section == SECTION_OPEN;
}

bool has_reader_since(uint64_t time)
{
	trace_read(threads);
	for (const struct thread *thread = threads; thread < threads + THREAD_COUNT; thread++)
		if (is_reader(thread) && thread->entered_at < time)
			return true;
	return false;
}
