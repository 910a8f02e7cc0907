/* SPDX-License-Identifier: MIT */
/* Random calls with one bad argument. Each must get the result that names it, and change nothing.
 */
#ifndef TESTS_RANDOM_REFUSALS_H
#define TESTS_RANDOM_REFUSALS_H

#include "model/slots.h"

void random_tree_refusal(void);
/* @slot may be NULL. */
void random_vm_refusal(const struct slot *slot);

#endif
