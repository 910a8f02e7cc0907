/* SPDX-License-Identifier: MIT */
/* The library's embedder, with the same lock, RCU and allocator as KVM has. */
#ifndef BENCH_SIDES_LIBRARY_HOST_H
#define BENCH_SIDES_LIBRARY_HOST_H

#include <slat/tree.h>

#include "shim/lock.h"
#include "shim/memory.h"
#include "shim/task.h"
#include "sides/side.h"

struct vcpu {
	struct vm *vm;
	struct slat_cache *cache;
	struct slat_worker *worker;
	bool exclusive;
} __attribute__((aligned(CACHE_LINE)));

struct vm {
	/* On a line of its own, like KVM's. */
	rwlock_t lock;
	char rest_of_line[CACHE_LINE - sizeof(rwlock_t)];
	struct slat_tree *tree;
	struct kmem_cache *headers;
	uint64_t pages;
	bool name_pages;
	/* During a harvest. */
	uint64_t *log;
	bool retired;
	enum leaf_size host_page_size;
	struct vcpu vcpus[VCPUS];
};

static inline void enter_shared(struct vcpu *vcpu)
{
	read_lock(&vcpu->vm->lock);
	rcu_read_lock();
}

static inline void leave_shared(struct vcpu *vcpu)
{
	rcu_read_unlock();
	read_unlock(&vcpu->vm->lock);
}

static inline void enter_exclusive(struct vcpu *vcpu)
{
	write_lock(&vcpu->vm->lock);
	vcpu->exclusive = true;
}

static inline void leave_exclusive(struct vcpu *vcpu)
{
	vcpu->exclusive = false;
	write_unlock(&vcpu->vm->lock);
}

/* A worker's caller must be its struct vcpu. */
struct slat_host library_host(struct vm *vm);

#endif
