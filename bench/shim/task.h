/* SPDX-License-Identifier: MIT */
/* The running thread: what it holds, its read-side critical sections, and what it has caused. */
#ifndef BENCH_SHIM_TASK_H
#define BENCH_SHIM_TASK_H

#include <stdbool.h>
#include <stdint.h>

/* A set of host pages. The sum of their frame numbers tells the right pages from as many others. */
struct tally {
	uint64_t pages;
	uint64_t frame_sum;
};

/* What a kernel would do to the machine, and the shim only counts. */
struct effects {
	struct tally dirty;
	struct tally accessed;
	uint64_t flushes;
};

struct rcu_head {
	struct rcu_head *next;
	void (*func)(struct rcu_head *head);
};

struct task {
	int locks_held;
	int rcu_depth;
	bool need_resched;
	/* Linux 6.12 asserts the lock that later ones age without. */
	bool is_aging_as_stock;
	struct effects effects;
	/* Pages charged to the host's page-table statistic. */
	int64_t accounted_tables;
	struct rcu_head *first_callback, *last_callback;
};

extern __thread struct task this_task;

/* Takes over the counts and callbacks of a thread that has finished. */
void task_absorb(const struct task *finished);

/* Fails the run if the thread holds a lock or is in a critical section. */
void task_may_sleep(const char *action);

/* Calls, as in Debian's kernel, whose RCU is preemptible. */
void rcu_read_lock(void);
void rcu_read_unlock(void);

void call_rcu(struct rcu_head *head, void (*func)(struct rcu_head *head));
/* Runs every callback. Other threads must have finished, which makes the grace period free. */
void rcu_barrier(void);

/* Work runs among the callbacks, so a row's time includes what it leaves to the background. */
struct work_struct {
	struct rcu_head head;
	void (*func)(struct work_struct *work);
	bool pending;
};

struct delayed_work {
	struct work_struct work;
};

void queue_as_callback(struct work_struct *work);

void count_flush(void);

static inline bool need_resched(void)
{
	return __builtin_expect(__atomic_load_n(&this_task.need_resched, __ATOMIC_RELAXED), 0);
}

static inline void cond_resched(void)
{
	task_may_sleep("reschedule");
}

static inline void cpu_relax(void)
{
	__asm__ volatile("pause" ::: "memory");
}

/* One instruction, as in the kernel. The built-in would be a call on baseline x86-64. */
static inline unsigned int hweight64(uint64_t word)
{
	__asm__("popcnt %0, %0" : "+r"(word)::"cc");
	return (unsigned int)word;
}

#endif
