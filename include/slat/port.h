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

#if __SIZEOF_POINTER__ != 8
#error "slat needs a 64-bit machine"
#endif

#define SLAT_MUST_CHECK __attribute__((__warn_unused_result__))

#ifdef __cplusplus
#define SLAT_BEGIN_DECLS extern "C" {
#define SLAT_END_DECLS }
#else
#define SLAT_BEGIN_DECLS
#define SLAT_END_DECLS
#endif

#endif
