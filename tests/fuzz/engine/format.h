/* SPDX-License-Identifier: MIT */
/* A configuration is refused just if format.h rules it out, and otherwise the format works. */
#ifndef TESTS_FUZZ_FORMAT_H
#define TESTS_FUZZ_FORMAT_H

#include <stddef.h>
#include <stdint.h>

uint64_t fuzz_format(const uint8_t *input, size_t bytes);

#endif
