/* SPDX-License-Identifier: MIT */
#include "shim/task.h"

#include <stddef.h>

#include "fail.h"

__thread struct task this_task;

static void queue_callbacks(struct rcu_head *first, struct rcu_head *last)
{
	if (this_task.first_callback)
		this_task.last_callback->next = first;
	else
		this_task.first_callback = first;
	this_task.last_callback = last;
}

static void add_tally(struct tally *total, struct tally part)
{
	total->pages += part.pages;
	total->frame_sum += part.frame_sum;
}

void task_absorb(const struct task *finished)
{
	add_tally(&this_task.effects.dirty, finished->effects.dirty);
	add_tally(&this_task.effects.accessed, finished->effects.accessed);
	this_task.effects.flushes += finished->effects.flushes;
	this_task.accounted_tables += finished->accounted_tables;
	if (finished->first_callback)
		queue_callbacks(finished->first_callback, finished->last_callback);
}

void task_may_sleep(const char *action)
{
	if (this_task.locks_held || this_task.rcu_depth)
		fail("tried to %s with %d locks held and %d critical sections open", action,
		     this_task.locks_held, this_task.rcu_depth);
}

void rcu_read_lock(void)
{
	this_task.rcu_depth++;
}

void rcu_read_unlock(void)
{
	if (--this_task.rcu_depth < 0)
		fail("left a critical section that was not open");
}

void call_rcu(struct rcu_head *head, void (*func)(struct rcu_head *head))
{
	head->func = func;
	head->next = NULL;
	queue_callbacks(head, head);
}

void rcu_barrier(void)
{
	task_may_sleep("wait for a grace period");
	while (this_task.first_callback) {
		struct rcu_head *head = this_task.first_callback;

		this_task.first_callback = head->next;
		head->func(head);
	}
}

static void run_work(struct rcu_head *head)
{
	struct work_struct *work = (struct work_struct *)head;

	__atomic_store_n(&work->pending, false, __ATOMIC_RELAXED);
	work->func(work);
}

void queue_as_callback(struct work_struct *work)
{
	if (!__atomic_exchange_n(&work->pending, true, __ATOMIC_SEQ_CST))
		call_rcu(&work->head, run_work);
}

void count_flush(void)
{
	this_task.effects.flushes++;
}
