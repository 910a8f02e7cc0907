/* SPDX-License-Identifier: MIT */
/* An x86 format with the traits that KVM's SPTEs have. */
#ifndef TESTS_KVM_FORMAT_H
#define TESTS_KVM_FORMAT_H

#include <stdbool.h>
#include <stdint.h>

/* Between machines. Gives those traits to the format under test, until arch is set again. */
void use_kvm_format(const char *name);
bool has_kvm_format(void);

/* The bit that write tracking takes, as KVM's MMU-writable. Other formats have only one to take. */
uint64_t mmu_writable(void);

#endif
