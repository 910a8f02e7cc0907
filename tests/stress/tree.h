/* SPDX-License-Identifier: MIT */
/* The tree that the guest runs on, with a worker and a vCPU for each actor. */
#ifndef TESTS_STRESS_TREE_H
#define TESTS_STRESS_TREE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An odd @seed also chooses the NX rule. */
void create_tree(uint64_t seed);
/* With no thread running. */
void expect_exact_counts(void);
/* It must be empty. Checks that nothing leaked. */
void destroy_tree(void);

/* Whether to run on every_arch[@index]: all of them if the run is scaled up, or else a few. */
bool is_stressed(size_t index);

#endif
