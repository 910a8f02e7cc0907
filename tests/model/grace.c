/* SPDX-License-Identifier: MIT */
/* Grace periods: a queue of batches, threaded through the words that a header leaves the host. */
#include "thread.h"

enum {
	NEXT_BATCH,
	QUEUED_AT
};

static struct slat_table *oldest, *newest;
static bool held;

void grace_reset(void)
{
	oldest = NULL;
	held = false;
}

static bool oldest_has_expired(void)
{
	trace_read(&oldest);
	return oldest && !held && !has_reader_since((uintptr_t)oldest->host_data[QUEUED_AT]);
}

void grace_poll(void)
{
	while (oldest_has_expired()) {
		struct slat_table *batch = oldest;

		trace_write(&oldest);
		oldest = batch->host_data[NEXT_BATCH];
		me->freeing_batch = true;
		slat_tables_expired(batch);
		me->freeing_batch = false;
	}
}

void grace_after(void *context, struct slat_table *batch)
{
	(void)context;
	trace_step();
	trace_write(&oldest);
	batch->host_data[NEXT_BATCH] = NULL;
	batch->host_data[QUEUED_AT] = (void *)(uintptr_t)tick();
	if (oldest)
		newest->host_data[NEXT_BATCH] = batch;
	else
		oldest = batch;
	newest = batch;
	grace_poll();
}

void grace_wait(void)
{
	const uint64_t now = tick();
	bool was_held;

	while (has_reader_since(now))
		thread_wait();
	was_held = held;
	hold_grace_periods(false);
	held = was_held;
}

void hold_grace_periods(bool hold)
{
	held = hold;
	grace_poll();
}
