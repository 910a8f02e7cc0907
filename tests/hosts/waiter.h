/* SPDX-License-Identifier: MIT */
/* A call on another thread that has to wait for this one. */
#ifndef TESTS_HOSTS_WAITER_H
#define TESTS_HOSTS_WAITER_H

#include "hosts.h"

struct waiter {
	void (*call)(void);
	pthread_t thread;
	atomic_bool started;
	atomic_bool returned;
};

/* Starts @call, and checks for a while that it neither returns nor keeps a CPU busy. */
void start_waiter(struct waiter *waiter, void (*call)(void));
void finish_waiter(struct waiter *waiter);

#endif
