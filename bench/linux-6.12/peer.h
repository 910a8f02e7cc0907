/* SPDX-License-Identifier: MIT */
/* What Linux 6.12's KVM does, as far as the rows and their checks depend on it. */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

/* It tells Linux of each dirty or accessed page whose SPTE it zaps or cleans. */
#define KVM_REPORTS_PAGES true
/* When a log ends it zaps the small pages, and leaves the huge ones to later faults. */
#define KVM_MERGES_IN_PLACE false

#endif
