/* SPDX-License-Identifier: MIT */
/*
 * The host's threads, its lock and its grace periods. Threads are coroutines, so a test decides
 * exactly how far each one gets. The test itself runs as the main thread, which never pauses.
 */
#ifndef TESTS_THREAD_H
#define TESTS_THREAD_H

#include <slat/vm.h>

#include "trace.h"

enum mode {
	MODE_UNLOCKED,
	MODE_LOCKLESS,
	MODE_SHARED,
	MODE_EXCLUSIVE
};

/* A call of KVM's has a critical section of its own, in every mode, and closes it first. */
enum section {
	SECTION_WITH_MODE,
	SECTION_OPEN,
	SECTION_CLOSED
};

struct thread {
	struct slat_worker *worker;
	struct slat_cache *cache;
	/* Instead of those two, on a machine with a VM. */
	struct slat_agent *agent;
	enum mode mode;
	enum section section;
	bool wants_lock;
	/* In a call of KVM's: a flush that it took over, and whether tables await it. */
	bool owes_flush;
	bool owes_tables;
	/* The time at which it entered its mode. */
	uint64_t entered_at;
	/* The entry that it is about to write; what that holds, and what the one before it does. */
	const uint64_t *writing;
	uint64_t overwritten[2];
	bool aging_without_flush;
	bool closing_window;
	bool freeing_batch;
	/* Only writes and flushes count as its steps. */
	bool strides;
	/* Entries that it has read since it last asked whether to yield. */
	size_t reads_since_offer;
};

#define THREAD_COUNT 4U
#define MAIN_THREAD (&threads[0])

extern struct thread threads[THREAD_COUNT];
/* The one that is running. */
extern struct thread *me;

/* coroutine.c */

#define UNTIL_DONE SIZE_MAX

/* Drops every coroutine, wherever a failure left it. */
void threads_reset(void);
void thread_start(struct thread *thread, void (*body)(void));
/* Runs @thread until it has taken @steps steps (true), or is done or has to wait (false). */
bool thread_run(struct thread *thread, size_t steps);
/* The same, but resumes it whenever it waits. */
bool thread_advance(struct thread *thread, size_t steps);
bool thread_is_done(const struct thread *thread);
/* Runs the threads in turns until all are done. */
void threads_finish(void);

/* On a thread: a place where it may be paused, and one where it needs another to go first. */
void thread_step(void);
void thread_wait(void);
/* Hands back to the main thread, whatever steps are left. */
void thread_pause(void);

/* lock.c */

/* A clock that orders unlinks and critical sections. */
uint64_t tick(void);
void enter(enum mode mode);
void leave(void);
enum slat_result leave_with(enum slat_result result);
void close_section(void);
bool lock_is_wanted(void);
/* Whether a critical section that was open at @time still is. */
bool has_reader_since(uint64_t time);

#define LOCKLESS(call) (enter(MODE_LOCKLESS), leave_with(call))
#define SHARED(call) (enter(MODE_SHARED), leave_with(call))
#define EXCLUSIVE(call) (enter(MODE_EXCLUSIVE), leave_with(call))

/* grace.c. A grace period ends at the earliest legal moment, unless they are being held. */

void grace_reset(void);
void grace_after(void *context, struct slat_table *batch);
void grace_poll(void);
/* Ends the ones that are held, too. */
void grace_wait(void);
void hold_grace_periods(bool hold);

#endif
