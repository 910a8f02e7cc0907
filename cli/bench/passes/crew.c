// SPDX-License-Identifier: MIT
#include "crew.h"

#include <math.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

#include "fail.h"

#define STACK_BYTES (256U << 10)

struct member {
	struct crew *crew;
	pthread_t thread;
	unsigned int vcpu;
	double started, ended;
};

struct crew {
	const struct trial *trial;
	void *guest;
	/* The vCPUs and their caller meet here before and after each pass. */
	pthread_barrier_t barrier;
	/* NULL ends the threads. */
	const struct pass *pass;
	struct member members[];
};

double seconds_now(void)
{
	struct timespec now;

	must(clock_gettime(CLOCK_MONOTONIC, &now));
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void make_pass(struct member *member)
{
	const struct crew *crew = member->crew;
	const struct plan *plan = crew->trial->plan;
	struct pass pass = *crew->pass;

	if (!plan->overlap)
		pass.gpa += member->vcpu * plan_region_bytes(plan);
	member->started = seconds_now();
	plan->backend->run(crew->guest, member->vcpu, &pass);
	member->ended = seconds_now();
}

static void *serve(void *argument)
{
	struct member *member = argument;
	struct crew *crew = member->crew;
	const struct backend *backend = crew->trial->plan->backend;

	backend->enter_vcpu(crew->guest, member->vcpu);
	for (;;) {
		pthread_barrier_wait(&crew->barrier);
		pthread_barrier_wait(&crew->barrier);
		if (!crew->pass)
			break;
		make_pass(member);
	}
	if (backend->leave_vcpu)
		backend->leave_vcpu(crew->guest, member->vcpu);
	return NULL;
}

struct crew *crew_start(const struct trial *trial, void *guest)
{
	struct crew *crew = must_calloc(1, sizeof(*crew) + trial->vcpus * sizeof(struct member));
	pthread_attr_t attributes;

	crew->trial = trial;
	crew->guest = guest;
	pthread_barrier_init(&crew->barrier, NULL, trial->vcpus + 1);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	for (unsigned int vcpu = 0; vcpu < trial->vcpus; vcpu++) {
		struct member *member = &crew->members[vcpu];
		int error;

		*member = (struct member){ .crew = crew, .vcpu = vcpu };
		error = pthread_create(&member->thread, &attributes, serve, member);
		if (error)
			fail("cannot start a thread for vCPU %u: %s; lower --vcpus, or raise 'ulimit -u'",
			     vcpu, strerror(error));
	}
	pthread_attr_destroy(&attributes);
	pthread_barrier_wait(&crew->barrier);
	return crew;
}

struct cost crew_run(struct crew *crew, const struct pass *pass)
{
	const struct backend *backend = crew->trial->plan->backend;
	uint64_t faults = backend->faults(crew->guest);
	double started = INFINITY, ended = 0;

	crew->pass = pass;
	pthread_barrier_wait(&crew->barrier);
	pthread_barrier_wait(&crew->barrier);
	for (unsigned int vcpu = 0; vcpu < crew->trial->vcpus; vcpu++) {
		started = fmin(started, crew->members[vcpu].started);
		ended = fmax(ended, crew->members[vcpu].ended);
	}
	return (struct cost){ ended - started, (double)(backend->faults(crew->guest) - faults) };
}

void crew_stop(struct crew *crew)
{
	crew->pass = NULL;
	pthread_barrier_wait(&crew->barrier);
	for (unsigned int vcpu = 0; vcpu < crew->trial->vcpus; vcpu++)
		pthread_join(crew->members[vcpu].thread, NULL);
	pthread_barrier_destroy(&crew->barrier);
	free(crew);
}
