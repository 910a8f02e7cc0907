/* SPDX-License-Identifier: MIT */
/* Where a VM's tables lie, from the files that slat's kvm.ko adds to its folder in debugfs. */
#ifndef CLI_BENCH_NUMA_KVM_TABLES_H
#define CLI_BENCH_NUMA_KVM_TABLES_H

#include <stdint.h>

/* Ends the process unless it can read those folders. */
void kvm_tables_check(void);

/* Below the roots, on all nodes. */
uint64_t kvm_tables_linked(int vm_fd);
uint64_t kvm_tables_remote(int vm_fd);

#endif
