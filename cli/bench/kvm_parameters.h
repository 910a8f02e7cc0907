/* SPDX-License-Identifier: MIT */
/* The parameters of KVM's modules that an experiment needs. They affect every VM on the host. */
#ifndef CLI_BENCH_KVM_PARAMETERS_H
#define CLI_BENCH_KVM_PARAMETERS_H

#include "host/kvm_module.h"
#include "request.h"

#define MAX_NEEDS 16

struct kvm_need {
	const char *name;
	/* As sysfs shows it. */
	const char *value;
	/* The options of the trial that needs it, such as "--split fault". */
	char trial[40];
};

/* Fails if another run may be changing them. Call it before reading any. */
void kvm_parameters_lock(void);

bool kvm_has_parameter(const char *name);

/*
 * Fails if a trial needs a change that the user has not allowed, and records the parameters.
 * If one is to change, this returns in a child process, so call it before starting any thread.
 */
void kvm_parameters_prepare(const struct request *request, const struct kvm_need *needs,
			    size_t count);

/* Before a trial, for each of its needs. */
void kvm_parameters_apply(const struct kvm_need *need);

/* Says in the results what holds during the trials, if it is not what held before them. */
void kvm_parameters_record(const struct request *request, const char *name, const char *value);

#endif
