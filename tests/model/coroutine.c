/* SPDX-License-Identifier: MIT */
/* Threads as coroutines. ASan is told of every change of stack. */
#include <sanitizer/asan_interface.h>
#include <ucontext.h>

#include "hardware/check.h"
#include "thread.h"

/* The cross-compiled tests have no sanitizer. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__clang__)
#define __sanitizer_start_switch_fiber(fake, stack, bytes) ((void)(stack), (void)(bytes))
#define __sanitizer_finish_switch_fiber(fake, stack, bytes) ((void)(stack), (void)(bytes))
#endif

/*
 * Newer compilers keep locals on a fake stack by default. Each race would have to map two of those.
 * ASan chooses this name.
 */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
	return "detect_stack_use_after_return=0";
}

#define STACK_BYTES 65536U
/* Far more turns than any test needs: beyond it, the threads wait for each other. */
#define MAX_TURNS 100000U

struct coroutine {
	ucontext_t context;
	const void *stack;
	size_t stack_bytes;
	/* NULL once done. */
	void (*body)(void);
	size_t steps_left;
};

struct thread threads[THREAD_COUNT];
struct thread *me = MAIN_THREAD;
const struct tracer *tracer;

static struct coroutine coroutines[THREAD_COUNT];
static _Alignas(64) char stacks[THREAD_COUNT][STACK_BYTES];

static struct coroutine *coroutine_of(const struct thread *thread)
{
	return &coroutines[thread - threads];
}

/* Not swapcontext(): ASan intercepts that, and wipes the shadow of the whole stack each time. */
static void switch_to(struct thread *thread)
{
	struct coroutine *from = coroutine_of(me), *to = coroutine_of(thread);
	volatile bool resumed = false;

	getcontext(&from->context);
	if (resumed) {
		__sanitizer_finish_switch_fiber(NULL, NULL, NULL);
		return;
	}
	resumed = true;
	me = thread;
	__sanitizer_start_switch_fiber(NULL, to->stack, to->stack_bytes);
	setcontext(&to->context);
}

static void run_body(void)
{
	struct coroutine *from = coroutine_of(MAIN_THREAD);

	__sanitizer_finish_switch_fiber(NULL, &from->stack, &from->stack_bytes);
	coroutine_of(me)->body();
	coroutine_of(me)->body = NULL;
	switch_to(MAIN_THREAD);
}

void threads_reset(void)
{
	/* A failure on a coroutine jumps straight back to cmocka, behind ASan's back. */
	if (me != MAIN_THREAD) {
		__sanitizer_start_switch_fiber(NULL, coroutines[0].stack,
					       coroutines[0].stack_bytes);
		__sanitizer_finish_switch_fiber(NULL, NULL, NULL);
		ASAN_UNPOISON_MEMORY_REGION(coroutines[0].stack, coroutines[0].stack_bytes);
	}
	me = MAIN_THREAD;
	tracer = NULL;
	for (size_t i = 0; i < THREAD_COUNT; i++) {
		threads[i] = (struct thread){ 0 };
		coroutines[i].body = NULL;
	}
}

void thread_start(struct thread *thread, void (*body)(void))
{
	struct coroutine *coroutine = coroutine_of(thread);
	char *stack = stacks[thread - threads];

	ASAN_UNPOISON_MEMORY_REGION(stack, STACK_BYTES);
	coroutine->stack = stack;
	coroutine->stack_bytes = STACK_BYTES;
	coroutine->body = body;
	getcontext(&coroutine->context);
	coroutine->context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_BYTES };
	makecontext(&coroutine->context, run_body, 0);
}

bool thread_is_done(const struct thread *thread)
{
	return !coroutine_of(thread)->body;
}

bool thread_run(struct thread *thread, size_t steps)
{
	struct coroutine *coroutine = coroutine_of(thread);

	coroutine->steps_left = steps;
	if (steps && coroutine->body)
		switch_to(thread);
	return !coroutine->steps_left;
}

bool thread_advance(struct thread *thread, size_t steps)
{
	for (size_t turn = 0; !thread_run(thread, steps); turn++) {
		if (thread_is_done(thread))
			return false;
		require(turn < MAX_TURNS, "a thread waits for nobody");
		steps = coroutine_of(thread)->steps_left;
	}
	return true;
}

void threads_finish(void)
{
	bool busy = true;

	for (size_t turn = 0; busy; turn++) {
		require(turn < MAX_TURNS, "the threads wait for each other");
		busy = false;
		for (size_t i = 1; i < THREAD_COUNT; i++) {
			thread_run(&threads[i], UNTIL_DONE);
			busy |= !thread_is_done(&threads[i]);
		}
	}
}

void thread_step(void)
{
	if (me != MAIN_THREAD && !--coroutine_of(me)->steps_left)
		switch_to(MAIN_THREAD);
}

void thread_wait(void)
{
	require(me != MAIN_THREAD, "waiting, though no other thread can run");
	if (tracer)
		tracer->wait();
	else
		thread_pause();
}

void thread_pause(void)
{
	switch_to(MAIN_THREAD);
}
