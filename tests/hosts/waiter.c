/* SPDX-License-Identifier: MIT */
#include "waiter.h"

#define WATCH_US 40000L

static void *run_waiter(void *argument)
{
	struct waiter *waiter = argument;

	waiter->started = true;
	waiter->call();
	waiter->returned = true;
	return NULL;
}

static long cpu_us(pthread_t thread)
{
	struct timespec used;
	clockid_t clock;

	assert_int_equal(pthread_getcpuclockid(thread, &clock), 0);
	assert_int_equal(clock_gettime(clock, &used), 0);
	return used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

void start_waiter(struct waiter *waiter, void (*call)(void))
{
	long before;

	*waiter = (struct waiter){ .call = call };
	waiter->thread = start_thread(run_waiter, waiter);
	while (!waiter->started)
		sleep_us(100);
	require(!waiter->returned, "the call did not wait");
	before = cpu_us(waiter->thread);
	sleep_us(WATCH_US);
	require(!waiter->returned, "the call did not wait");
	require(cpu_us(waiter->thread) - before < WATCH_US / 2, "the call spins while it waits");
}

void finish_waiter(struct waiter *waiter)
{
	assert_int_equal(pthread_join(waiter->thread, NULL), 0);
}
