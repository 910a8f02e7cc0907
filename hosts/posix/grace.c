/* SPDX-License-Identifier: MIT */
/* A background thread expires batches, and so does any thread that waits for a grace period. */
#include "grace.h"

#include <signal.h>
#include <unistd.h>

#include "lock.h"

void slat_grace_defer(struct slat_grace *grace, struct slat_table *batch)
{
	pthread_mutex_lock(&grace->mutex);
	batch->host_data[0] = grace->batches;
	grace->batches = batch;
	pthread_mutex_unlock(&grace->mutex);
	pthread_cond_signal(&grace->changed);
}

static void expire_after_grace_period(struct slat_grace *grace, struct slat_table *batch)
{
	slat_lock_wait_for_all_modes(grace->posix);

	while (batch) {
		struct slat_table *next = batch->host_data[0];

		slat_tables_expired(batch);
		batch = next;
	}
}

/* With the mutex, which it lets go of meanwhile. Waits for the round that runs, or runs one. */
static void finish_a_round(struct slat_grace *grace)
{
	struct slat_table *batches = grace->batches;

	if (grace->rounds_begun != grace->rounds_ended) {
		pthread_cond_wait(&grace->round_ended, &grace->mutex);
		return;
	}
	grace->rounds_begun++;
	grace->batches = NULL;
	pthread_mutex_unlock(&grace->mutex);
	expire_after_grace_period(grace, batches);
	pthread_mutex_lock(&grace->mutex);
	grace->rounds_ended++;
	pthread_cond_broadcast(&grace->round_ended);
}

/* Any round that begins after the call serves, whoever runs it, so no caller waits out a third. */
void slat_grace_wait(struct slat_grace *grace)
{
	uint64_t needed;

	pthread_mutex_lock(&grace->mutex);
	needed = grace->rounds_begun + 1;
	while (grace->rounds_ended < needed)
		finish_a_round(grace);
	pthread_mutex_unlock(&grace->mutex);
}

static void *reap(void *argument)
{
	struct slat_grace *grace = argument;

	pthread_mutex_lock(&grace->mutex);
	while (!grace->stopping) {
		if (grace->batches)
			finish_a_round(grace);
		else
			pthread_cond_wait(&grace->changed, &grace->mutex);
	}
	pthread_mutex_unlock(&grace->mutex);
	return NULL;
}

bool slat_grace_start(struct slat_grace *grace, struct slat_posix *posix)
{
	sigset_t all, callers;
	int error;

	*grace = (struct slat_grace){
		.posix = posix,
		.process = getpid(),
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.round_ended = PTHREAD_COND_INITIALIZER,
	};

	/* The embedder's signals are not for this thread. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &callers);
	error = pthread_create(&grace->reaper, NULL, reap, grace);
	pthread_sigmask(SIG_SETMASK, &callers, NULL);
	return !error;
}

void slat_grace_stop(struct slat_grace *grace)
{
	pthread_mutex_lock(&grace->mutex);
	while (grace->batches || grace->rounds_begun != grace->rounds_ended)
		finish_a_round(grace);
	grace->stopping = true;
	pthread_mutex_unlock(&grace->mutex);
	pthread_cond_signal(&grace->changed);
}

bool slat_grace_try_join(struct slat_grace *grace, bool wait)
{
	/* A child of fork() has no such thread, and would wait for good. */
	if (grace->process != getpid())
		return true;
	return !(wait ? pthread_join : pthread_tryjoin_np)(grace->reaper, NULL);
}
