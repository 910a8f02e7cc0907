/* SPDX-License-Identifier: MIT */
/* cmocka, with the headers that it expects, and a check that explains itself. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* cmocka's fail() never returns either, but does not say so. */
#define require(condition, ...)                                                                    \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			print_error(__VA_ARGS__);                                                  \
			print_error("\n");                                                         \
			fail();                                                                    \
			abort();                                                                   \
		}                                                                                  \
	} while (0)

#define assert_result(call, wanted)                                                                \
	do {                                                                                       \
		enum slat_result got_ = (call);                                                    \
		require(got_ == (wanted), "%s: \"%s\", not \"%s\"", #call, slat_result_text(got_), \
			slat_result_text(wanted));                                                 \
	} while (0)

#define assert_ok(call) assert_result(call, SLAT_OK)

#endif
