// SPDX-License-Identifier: MIT
/*
 * A process with two VMs whose pages and faults tests/cli/stat-on-kvm knows. It prints a line
 * when they are ready, and takes each further step when it has read a line.
 */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "bench/passes/pass.h"
#include "fail.h"
#include "harness/memory.h"
#include "harness/vcpu.h"
#include "harness/vm.h"

#define SMALL_GPA SIZE_1G
#define SMALL_PAGES 100
#define HUGE_GPA (2 * SIZE_1G)
#define HUGE_PAGES 4

static struct vm *first, *second;
static pid_t runner;
static pthread_barrier_t has_run;

static struct slot *add_memory(struct vm *vm, uint64_t gpa, size_t bytes, enum backing backing)
{
	return slot_add(vm, gpa, memory_map(bytes, backing), bytes / SIZE_4K, 0);
}

static void write_all(const struct slot *slot)
{
	vcpu_call(slot->vm->vcpus, guest_pass, slot->gpa, slot->pages, 100);
}

/* Its folder in debugfs is named after this thread, which then ends. */
static void *make_second(void *unused)
{
	second = vm_create(1, LOG_BITMAP);
	return unused;
}

static void *run_second(void *unused)
{
	write_all(add_memory(second, HUGE_GPA, SIZE_2M, BACKING_THP));
	runner = gettid();
	pthread_barrier_wait(&has_run);
	pause();
	return unused;
}

static pthread_t start(void *(*job)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, job, NULL))
		fail("cannot start a thread");
	return thread;
}

static void await_line(void)
{
	if (getchar() == EOF)
		finish();
}

int main(void)
{
	struct slot *small;

	first = vm_create(1, LOG_BITMAP);
	small = add_memory(first, SMALL_GPA, SMALL_PAGES * SIZE_4K, BACKING_SMALL);
	write_all(small);
	write_all(add_memory(first, HUGE_GPA, HUGE_PAGES * SIZE_2M, BACKING_THP));
	vcpu_call(first->vcpus, guest_pass, HUGE_GPA, 1, 0, 0, ACCESS_EXECUTE);

	pthread_join(start(make_second), NULL);
	pthread_barrier_init(&has_run, NULL, 2);
	start(run_second);
	pthread_barrier_wait(&has_run);
	dprintf(STDOUT_FILENO, "%d %d %d %ld\n", first->fd, second->fd, runner,
		vm_vcpu_stat(first, "exits"));

	await_line();
	slot_set_flags(small, KVM_MEM_LOG_DIRTY_PAGES);
	write_all(small);

	await_line();
	vm_destroy(first);

	await_line();
	finish();
}
