/* SPDX-License-Identifier: MIT */
#ifndef STORM_L2_H
#define STORM_L2_H

#include "support/churn.h"

/* Has a nested guest do the first vCPU's part of the churn. Serves one VM at a time. */
void add_nested_guest(struct churn *churn);

#endif
