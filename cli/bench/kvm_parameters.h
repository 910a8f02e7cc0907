/* SPDX-License-Identifier: MIT */
/* The parameters of KVM's modules that an experiment needs. They affect every VM on the host. */
#ifndef CLI_BENCH_KVM_PARAMETERS_H
#define CLI_BENCH_KVM_PARAMETERS_H

#include <jansson.h>

#include "plan.h"

/* What the host does now for this experiment. */
enum split kvm_parameters_split(enum experiment experiment);

/*
 * Fails if the plan needs a change that the user has not allowed, and records the parameters.
 * If one is to change, this returns in a child process, so call it before starting any thread.
 */
void kvm_parameters_prepare(const struct plan *plan, json_t *record);

void kvm_parameters_apply(const struct trial *trial);

#endif
