/* SPDX-License-Identifier: MIT */
/* What Linux 7.3's KVM does, as far as the rows and their checks depend on it. */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

/* Linux marks a page dirty and accessed at the fault, outside the code that is timed. */
#define KVM_REPORTS_PAGES false
#define KVM_MERGES_IN_PLACE true

#endif
