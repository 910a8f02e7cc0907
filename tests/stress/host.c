/* SPDX-License-Identifier: MIT */
#include "host.h"

#include <sched.h>
#include <string.h>

#include "hardware/random.h"
#include "pause.h"

#define TABLE_OFFSET (0 - BIT(47))
#define GARBAGE 0xa5

struct waiting_batch {
	struct waiting_batch *next;
	struct slat_table *batch;
	uint64_t sections[ACTOR_COUNT];
};

struct actor actors[ACTOR_COUNT];
_Thread_local struct actor *self;

static pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static int64_t allocations;

unsigned int roll(uint64_t sides)
{
	return (unsigned int)random_below(&self->random, sides);
}

/* Few cores rarely preempt a thread inside the few instructions that matter, so help them. */
void slat_pause_point(enum slat_pause when, const uint64_t *ptep)
{
	bool near_hot_pages = (uintptr_t)ptep % span(0) < 4 * sizeof(*ptep);

	if (near_hot_pages && !roll(when == SLAT_PAUSE_AFTER_READ ? 64 : 4))
		sched_yield();
}

int64_t live_allocations(void)
{
	return __atomic_load_n(&allocations, __ATOMIC_RELAXED);
}

static void *allocate(size_t alignment, size_t bytes)
{
	void *block;

	require(!posix_memalign(&block, alignment, bytes), "out of memory");
	__atomic_fetch_add(&allocations, 1, __ATOMIC_RELAXED);
	return memset(block, GARBAGE, bytes);
}

static void *alloc_handle(void *context, size_t bytes)
{
	(void)context;
	return allocate(64, bytes);
}

static void free_block(void *context, void *block, size_t bytes)
{
	(void)context;
	(void)bytes;
	__atomic_fetch_sub(&allocations, 1, __ATOMIC_RELAXED);
	free(block);
}

/* The header lies just before the entries, in one block of the heap that sanitizers watch. */
static struct slat_table *alloc_table(void *context, size_t bytes, int *node)
{
	uint64_t *entries = (uint64_t *)((char *)allocate(bytes, 2 * bytes) + bytes);
	struct slat_table *table = (struct slat_table *)entries - 1;

	/* Now and then, the node is full. */
	if (!roll(8))
		*node = 0;
	(void)context;
	table->entries = entries;
	return table;
}

static void free_table(void *context, struct slat_table *table, size_t bytes)
{
	/* A shrinker must cope with a VM that goes while it frees the VM's tables. */
	if (!roll(16))
		sched_yield();
	free_block(context, (char *)table->entries - bytes, 2 * bytes);
}

static struct slat_table *find_table(void *context, struct slat_hpa address)
{
	(void)context;
	return (struct slat_table *)(address.value + TABLE_OFFSET) - 1;
}

/* A read-modify-write, so that a section that opens later is sure to see the unlink. */
static void note_sections(struct waiting_batch *waiting)
{
	for (size_t i = 0; i < ACTOR_COUNT; i++)
		waiting->sections[i] = __atomic_fetch_add(&actors[i].sections, 0, __ATOMIC_ACQ_REL);
}

static void after_grace_period(void *context, struct slat_table *batch)
{
	struct waiting_batch *waiting = malloc(sizeof(*waiting));

	(void)context;
	require(waiting, "out of memory");
	note_sections(waiting);
	waiting->batch = batch;
	waiting->next = self->waiting;
	self->waiting = waiting;
}

static bool has_expired(const struct waiting_batch *waiting)
{
	for (size_t i = 0; i < ACTOR_COUNT; i++)
		if (waiting->sections[i] % 2 &&
		    waiting->sections[i] == __atomic_load_n(&actors[i].sections, __ATOMIC_ACQUIRE))
			return false;
	return true;
}

void expire_batches(struct actor *actor)
{
	for (struct waiting_batch **link = &actor->waiting; *link;) {
		struct waiting_batch *waiting = *link;

		if (!has_expired(waiting)) {
			link = &waiting->next;
			continue;
		}
		*link = waiting->next;
		slat_tables_expired(waiting->batch);
		free(waiting);
	}
}

void enter(enum mode mode)
{
	self->mode = mode;
	if (mode == EXCLUSIVE) {
		pthread_rwlock_wrlock(&lock);
		return;
	}
	if (mode == SHARED)
		pthread_rwlock_rdlock(&lock);
	__atomic_fetch_add(&self->sections, 1, __ATOMIC_ACQ_REL);
}

void leave(void)
{
	if (self->mode != EXCLUSIVE)
		__atomic_fetch_add(&self->sections, 1, __ATOMIC_RELEASE);
	if (self->mode != LOCKLESS)
		pthread_rwlock_unlock(&lock);
	expire_batches(self);
}

static void shoot_down(void *caller, const struct slat_flush *flush)
{
	(void)caller;
	for (struct actor *actor = actors; actor < actors + ACTOR_COUNT; actor++) {
		pthread_mutex_lock(&actor->cpu_lock);
		cpu_flush(&actor->cpu, flush);
		pthread_mutex_unlock(&actor->cpu_lock);
	}
}

static void relax(void *context)
{
	(void)context;
	sched_yield();
}

static bool should_yield(void *caller)
{
	(void)caller;
	return !roll(4);
}

static void yield(void *caller)
{
	(void)caller;
	leave();
	enter(self->mode);
}

static void enter_for_vm(void *caller, enum slat_mode mode)
{
	(void)caller;
	enter(mode == SLAT_EXCLUSIVE ? EXCLUSIVE : mode == SLAT_SHARED ? SHARED : LOCKLESS);
}

static void leave_for_vm(void *caller, enum slat_mode mode)
{
	(void)caller;
	(void)mode;
	leave();
}

/* Other threads' batches are theirs to expire, so a VM must be destroyed after they have. */
static void wait_for_grace_period(void *caller)
{
	struct waiting_batch now;

	(void)caller;
	note_sections(&now);
	while (!has_expired(&now))
		sched_yield();
	expire_batches(self);
}

/* Blocks take turns on three nodes, and on none. */
static int node_of(void *caller, struct slat_gpa gpa, struct slat_hpa hpa)
{
	(void)caller;
	(void)gpa;
	return (int)(hpa.value / span(1) % 4) - 1;
}

/* Base pages, at their own addresses. */
static enum slat_result find_page(void *caller, struct slat_hva address, unsigned int flags,
				  struct slat_host_page *page)
{
	(void)caller;
	(void)flags;
	page->hpa = SLAT_HPA(address.value);
	page->writable = true;
	return SLAT_OK;
}

struct slat_host threaded_host(void)
{
	return (struct slat_host){
		.size = sizeof(struct slat_host),
		.table_offset = TABLE_OFFSET,
		.alloc = alloc_handle,
		.free = free_block,
		.alloc_table = alloc_table,
		.free_table = free_table,
		.find_table = find_table,
		.after_grace_period = after_grace_period,
		.relax = relax,
		.flush = shoot_down,
		.should_yield = should_yield,
		.yield = yield,
		.node_of = node_of,
		.enter = enter_for_vm,
		.leave = leave_for_vm,
		.wait_for_grace_period = wait_for_grace_period,
		.find_page = find_page,
	};
}
