/* SPDX-License-Identifier: MIT */
/* Output, and the two ways to end. The last line is the verdict: "PASS", or "FAIL: " and why. */
#ifndef METAL_CONSOLE_H
#define METAL_CONSOLE_H

#include <slat/types.h>

/* Knows %s, %u, %lu and %lx. */
__attribute__((format(printf, 1, 2))) void print(const char *format, ...);

_Noreturn void pass(void);
__attribute__((format(printf, 1, 2))) _Noreturn void fail(const char *format, ...);

#define require(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))

/* For a call of slat's that has no reason to fail. */
#define must(call) require_ok(call, #call)
void require_ok(enum slat_result result, const char *call);

#endif
