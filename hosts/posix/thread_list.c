/* SPDX-License-Identifier: MIT */
#include "thread_list.h"

#include <stdlib.h>

#include "machine.h"

struct slat_posix_thread *slat_threads_claim(struct slat_posix *posix)
{
	struct slat_posix_thread *thread;

	for (thread = slat_first_thread(posix); thread; thread = thread->next)
		if (!__atomic_load_n(&thread->attached, __ATOMIC_RELAXED) &&
		    !__atomic_exchange_n(&thread->attached, true, __ATOMIC_ACQUIRE))
			return thread;

	thread = slat_posix_alloc(sizeof(*thread));
	if (!thread)
		return NULL;
	thread->posix = posix;
	thread->membarrier = posix->membarrier;
	thread->attached = true;
	pthread_mutex_init(&thread->pml.draining, NULL);
	do
		thread->next = slat_first_thread(posix);
	while (!__sync_bool_compare_and_swap(&posix->threads, thread->next, thread));
	return thread;
}

void slat_threads_release(struct slat_posix_thread *thread)
{
	__atomic_store_n(&thread->attached, false, __ATOMIC_RELEASE);
}

void slat_threads_free_all(struct slat_posix *posix)
{
	while (posix->threads) {
		struct slat_posix_thread *thread = posix->threads;

		posix->threads = thread->next;
		free(thread);
	}
}

enum slat_result slat_posix_attach(struct slat_posix *posix, struct slat_posix_thread **thread)
{
	struct slat_posix_thread *claimed = slat_threads_claim(posix);
	const struct slat_agent_config config = { .size = sizeof(config), .caller = claimed };
	enum slat_result result;

	if (!claimed)
		return SLAT_NO_MEMORY;
	result = slat_agent_create(posix->vm, &config, &claimed->agent);
	if (result == SLAT_OK)
		*thread = claimed;
	else
		slat_threads_release(claimed);
	return result;
}

void slat_posix_detach(struct slat_posix_thread *thread)
{
	struct slat_agent *agent;

	if (!thread)
		return;
	/* The agent goes last, because it is what keeps the VM and its threads from being freed. */
	agent = thread->agent;
	slat_threads_release(thread);
	slat_agent_destroy(agent);
}

struct slat_agent *slat_posix_agent(const struct slat_posix_thread *thread)
{
	return thread->agent;
}
