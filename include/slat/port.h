/* SPDX-License-Identifier: MIT */
/*
 * All that differs between Linux, POSIX and bare metal. slat needs a 64-bit machine and GCC or
 * Clang, whose __atomic built-ins serve in all three.
 */
#ifndef SLAT_PORT_H
#define SLAT_PORT_H

#ifdef __KERNEL__
#include <linux/stddef.h>
#include <linux/types.h>
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif

#define SLAT_MUST_CHECK __attribute__((__warn_unused_result__))

#endif
