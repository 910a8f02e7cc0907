/* SPDX-License-Identifier: MIT */
#include "lock.h"

#include "machine.h"

void slat_lock_init(struct slat_lock *lock)
{
	pthread_mutex_init(&lock->mutex, NULL);
	pthread_cond_init(&lock->readers_admitted, NULL);
	pthread_cond_init(&lock->turn_passed, NULL);
}

static uint32_t writers_of(const struct slat_lock *lock)
{
	return __atomic_load_n(&lock->writers, __ATOMIC_SEQ_CST);
}

static SLAT_NOINLINE void wait_for_shared(struct slat_posix_thread *thread)
{
	struct slat_lock *lock = &thread->posix->lock;

	slat_section_close(&thread->shared, thread->membarrier);
	pthread_mutex_lock(&lock->mutex);
	if (writers_of(lock)) {
		thread->waiting = true;
		thread->next_waiting = lock->waiting_readers;
		__atomic_store_n(&lock->waiting_readers, thread, __ATOMIC_RELAXED);
		while (thread->waiting)
			pthread_cond_wait(&lock->readers_admitted, &lock->mutex);
	} else {
		slat_section_open(&thread->shared, thread->membarrier);
	}
	pthread_mutex_unlock(&lock->mutex);
}

void slat_lock_wait_for_all_modes(struct slat_posix *posix)
{
	/* In partnership with enter_unshared(). */
	__sync_synchronize();
	slat_section_fence(posix->membarrier);
	for (struct slat_posix_thread *other = slat_first_thread(posix); other;
	     other = other->next) {
		slat_section_wait(&other->shared, posix->membarrier);
		slat_section_wait(&other->unshared, posix->membarrier);
	}
}

static void wait_for_readers(struct slat_posix *posix)
{
	slat_section_fence(posix->membarrier);
	for (struct slat_posix_thread *other = slat_first_thread(posix); other; other = other->next)
		slat_section_wait(&other->shared, posix->membarrier);
}

static SLAT_NOINLINE void lock_exclusive(struct slat_posix *posix)
{
	struct slat_lock *lock = &posix->lock;
	uint32_t ticket;

	pthread_mutex_lock(&lock->mutex);
	ticket = lock->turn + __atomic_fetch_add(&lock->writers, 1, __ATOMIC_SEQ_CST);
	while (lock->turn != ticket)
		pthread_cond_wait(&lock->turn_passed, &lock->mutex);
	pthread_mutex_unlock(&lock->mutex);

	wait_for_readers(posix);
}

static SLAT_NOINLINE void unlock_exclusive(struct slat_lock *lock)
{
	pthread_mutex_lock(&lock->mutex);
	/* Their sections are opened for them, so that the next writer cannot get in first. */
	for (struct slat_posix_thread *reader = lock->waiting_readers; reader;
	     reader = reader->next_waiting) {
		slat_section_open(&reader->shared, reader->membarrier);
		reader->waiting = false;
	}
	__atomic_store_n(&lock->waiting_readers, NULL, __ATOMIC_RELAXED);
	__atomic_fetch_sub(&lock->writers, 1, __ATOMIC_SEQ_CST);
	lock->turn++;
	pthread_mutex_unlock(&lock->mutex);

	pthread_cond_broadcast(&lock->readers_admitted);
	pthread_cond_broadcast(&lock->turn_passed);
}

/* The lock comes first, so that waiting for it holds up no grace period. */
static SLAT_NOINLINE void enter_unshared(struct slat_posix_thread *thread, enum slat_mode mode)
{
	if (mode == SLAT_EXCLUSIVE)
		lock_exclusive(thread->posix);
	slat_section_open(&thread->unshared, thread->membarrier);
	/* Either a grace period sees the section, or this thread sees all that came before it. */
	if (slat_unlikely(!thread->membarrier))
		__sync_synchronize();
}

static SLAT_NOINLINE void leave_unshared(struct slat_posix_thread *thread, enum slat_mode mode)
{
	slat_section_close(&thread->unshared, thread->membarrier);
	if (mode == SLAT_EXCLUSIVE)
		unlock_exclusive(&thread->posix->lock);
}

void slat_lock_enter(void *caller, enum slat_mode mode)
{
	struct slat_posix_thread *thread = caller;

	thread->mode = mode;
	if (mode != SLAT_SHARED) {
		enter_unshared(thread, mode);
		return;
	}
	slat_section_open(&thread->shared, thread->membarrier);
	if (slat_unlikely(writers_of(&thread->posix->lock)))
		wait_for_shared(thread);
}

void slat_lock_leave(void *caller, enum slat_mode mode)
{
	struct slat_posix_thread *thread = caller;

	if (mode == SLAT_SHARED)
		slat_section_close(&thread->shared, thread->membarrier);
	else
		leave_unshared(thread, mode);
}

bool slat_lock_should_yield(void *caller)
{
	const struct slat_posix_thread *thread = caller;
	const struct slat_lock *lock = &thread->posix->lock;

	if (thread->mode == SLAT_EXCLUSIVE)
		return writers_of(lock) > 1 ||
		       __atomic_load_n(&lock->waiting_readers, __ATOMIC_RELAXED);
	return thread->mode == SLAT_SHARED && writers_of(lock);
}

void slat_lock_yield(void *caller)
{
	const struct slat_posix_thread *thread = caller;

	slat_lock_leave(caller, thread->mode);
	slat_lock_enter(caller, thread->mode);
}

void slat_posix_enter(struct slat_posix_thread *thread, enum slat_mode mode)
{
	slat_lock_enter(thread, mode);
}

void slat_posix_leave(struct slat_posix_thread *thread)
{
	slat_lock_leave(thread, thread->mode);
}
