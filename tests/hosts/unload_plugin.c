/* SPDX-License-Identifier: MIT */
/* A plugin with slat linked in, which destroys its VMs from destructors. See unload.c. */
#include <pthread.h>
#include <slat/posix.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static struct slat_posix *early, *late;
static atomic_int *running;
static void *(*_Atomic slat_thread)(void *);

/* Stays in the plugin's code for a while, as a thread does that gets no CPU. */
static void *run_and_linger(void *argument)
{
	void *result = slat_thread(argument);

	usleep(100000);
	--*running;
	return result;
}

/* The linker's --wrap sends slat's calls here. */
int real_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
		void *argument) __asm__("__real_pthread_create");
int wrap_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
		void *argument) __asm__("__wrap_pthread_create");

int wrap_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
		void *argument)
{
	slat_thread = run;
	++*running;
	return real_create(thread, attributes, run_and_linger, argument);
}

/* Keeps the number of slat's threads in *@threads. */
void plugin_start(atomic_int *threads)
{
	const struct slat_posix_config config = { .size = sizeof(config) };

	running = threads;
	if (slat_posix_create(&config, &early) != SLAT_OK ||
	    slat_posix_create(&config, &late) != SLAT_OK)
		abort();
}

__attribute__((destructor)) static void destroy_early(void)
{
	if (slat_posix_destroy(early) != SLAT_OK)
		abort();
}

/* No priority runs later than this one. */
__attribute__((destructor(101))) static void destroy_late(void)
{
	if (slat_posix_destroy(late) != SLAT_OK)
		abort();
}
