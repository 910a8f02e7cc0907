/* SPDX-License-Identifier: MIT */
/* Which ways to log and to split the host's KVM has. */
#ifndef CLI_BENCH_PASSES_KVM_LOGGING_H
#define CLI_BENCH_PASSES_KVM_LOGGING_H

#include "bench/kvm_parameters.h"
#include "plan.h"

/* Chooses what the user left open, and ends the process if the host cannot do the rest. */
void kvm_logging_settle(struct plan *plan);

/* NULL if the plan logs nothing, or the host has only one way to log. */
const struct kvm_need *kvm_logging_need(const struct plan *plan);

#endif
