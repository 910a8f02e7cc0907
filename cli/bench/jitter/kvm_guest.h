/* SPDX-License-Identifier: MIT */
/* The code that runs inside KVM's guest. */
#ifndef CLI_BENCH_JITTER_KVM_GUEST_H
#define CLI_BENCH_JITTER_KVM_GUEST_H

#include <stdint.h>

/* Runs the struct stream at @gpa. */
void guest_stream(uint64_t gpa);

/* Calls @count return instructions, which lie @step bytes apart. */
void guest_call_each(uint64_t gpa, uint64_t step, uint64_t count);

#endif
