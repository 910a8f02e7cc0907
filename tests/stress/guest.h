/* SPDX-License-Identifier: MIT */
/* A guest that keeps writing a few hot pages, and a host that keeps copying and moving them. */
#ifndef TESTS_STRESS_GUEST_H
#define TESTS_STRESS_GUEST_H

#include "host.h"

extern struct slat_tree *tree;
/* Set before any thread starts to work on a retired tree. */
extern bool retired;

void guest_reset(void);
void note_report(void *caller, const struct slat_report *report);

/* One step of each kind of thread. Hardware only sets bits; a vCPU also handles its faults. */
void step_hardware(void);
void step_vcpu(void);
void step_housekeeping(void);

/* With no thread running: every write of the guest's was reported. Returns how many there were. */
uint64_t expect_all_writes_reported(void);

#endif
