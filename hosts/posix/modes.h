/* SPDX-License-Identifier: MIT */
/* The three modes of host.h: a reader-writer lock, and RCU grace periods. */
#ifndef SLAT_POSIX_MODES_H
#define SLAT_POSIX_MODES_H

#include "state.h"

/* @lock is zeroed. */
void slat_lock_init(struct slat_lock *lock);

/* Whether the calling pthread may be in a mode of some VM. If not, no assertion can fail. */
bool slat_may_be_in_mode(void);

/* Aborts if the calling pthread is in a mode of this VM. The message says that it does @action. */
void slat_assert_unlocked(const struct slat_posix *posix, const char *action);

/* The callbacks of host.h. */
void slat_lock_enter(void *caller, enum slat_mode mode);
void slat_lock_leave(void *caller, enum slat_mode mode);
void slat_lock_assert_mode(void *caller, enum slat_mode mode);
bool slat_lock_should_yield(void *caller);
void slat_lock_yield(void *caller);

/* False if no thread can be made. */
bool slat_grace_start(struct slat_grace *grace, struct slat_posix *posix);
/* On return, every batch is freed, and the background thread uses nothing but @grace. */
void slat_grace_stop(struct slat_grace *grace);
/* After slat_grace_stop(). True if the thread has ended, so that @grace can be freed. */
bool slat_grace_try_join(struct slat_grace *grace, bool wait);

/* As after_grace_period() and wait_for_grace_period() in host.h. */
void slat_grace_defer(struct slat_grace *grace, struct slat_table *batch);
void slat_grace_wait(struct slat_grace *grace);

#endif
