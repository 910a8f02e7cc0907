// SPDX-License-Identifier: MIT
#include "crew.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

#include "fail.h"
#include "host/clock.h"

#define STACK_BYTES (256U << 10)

struct member {
	struct crew *crew;
	pthread_t thread;
	unsigned int vcpu;
	double started, ended;
};

struct crew {
	unsigned int vcpus;
	/* The vCPUs and their caller meet here before and after each job. */
	pthread_barrier_t barrier;
	/* NULL ends the threads. */
	crew_job *job;
	void *context;
	struct member members[];
};

static void *serve(void *argument)
{
	struct member *member = argument;
	struct crew *crew = member->crew;

	for (;;) {
		pthread_barrier_wait(&crew->barrier);
		if (!crew->job)
			return NULL;
		member->started = seconds_now();
		crew->job(crew->context, member->vcpu);
		member->ended = seconds_now();
		pthread_barrier_wait(&crew->barrier);
	}
}

struct crew *crew_start(unsigned int vcpus)
{
	struct crew *crew = must_calloc(1, sizeof(*crew) + vcpus * sizeof(struct member));
	pthread_attr_t attributes;

	crew->vcpus = vcpus;
	pthread_barrier_init(&crew->barrier, NULL, vcpus + 1);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	for (unsigned int vcpu = 0; vcpu < vcpus; vcpu++) {
		struct member *member = &crew->members[vcpu];
		int error;

		*member = (struct member){ .crew = crew, .vcpu = vcpu };
		error = pthread_create(&member->thread, &attributes, serve, member);
		if (error)
			fail("cannot start a thread for vCPU %u: %s; %s, or lower --vcpus", vcpu,
			     strerror(error), memory_remedy("raise 'ulimit -u'"));
	}
	pthread_attr_destroy(&attributes);
	return crew;
}

void crew_begin(struct crew *crew, crew_job *job, void *context)
{
	crew->job = job;
	crew->context = context;
	pthread_barrier_wait(&crew->barrier);
}

double crew_wait(struct crew *crew)
{
	double started = INFINITY, ended = 0;

	pthread_barrier_wait(&crew->barrier);
	for (unsigned int vcpu = 0; vcpu < crew->vcpus; vcpu++) {
		started = fmin(started, crew->members[vcpu].started);
		ended = fmax(ended, crew->members[vcpu].ended);
	}
	return ended - started;
}

void crew_stop(struct crew *crew)
{
	crew_begin(crew, NULL, NULL);
	for (unsigned int vcpu = 0; vcpu < crew->vcpus; vcpu++)
		pthread_join(crew->members[vcpu].thread, NULL);
	pthread_barrier_destroy(&crew->barrier);
	free(crew);
}

bool pinning_try_reserve(struct pinning *pinning, unsigned int vcpus)
{
	cpu_set_t rest;

	if (sched_getaffinity(0, sizeof(rest), &rest) || (unsigned int)CPU_COUNT(&rest) <= vcpus)
		return false;
	/* From the top, because the first CPUs take most interrupts. */
	for (size_t cpu = CPU_SETSIZE - 1; vcpus; cpu--) {
		if (!CPU_ISSET(cpu, &rest))
			continue;
		CPU_CLR(cpu, &rest);
		CPU_SET(cpu, &pinning->vcpus);
		vcpus--;
	}
	must(sched_setaffinity(0, sizeof(rest), &rest));
	return true;
}

void pin_vcpu(void *pinning, unsigned int vcpu)
{
	const cpu_set_t *reserved = &((const struct pinning *)pinning)->vcpus;
	cpu_set_t own;

	for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, reserved) || vcpu--)
			continue;
		CPU_ZERO(&own);
		CPU_SET(cpu, &own);
		must(sched_setaffinity(0, sizeof(own), &own));
		return;
	}
}
