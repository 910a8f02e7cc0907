/* SPDX-License-Identifier: MIT */
/* The formats that are searched. */
#ifndef TESTS_FORMATS_H
#define TESTS_FORMATS_H

#include <stdbool.h>

/*
 * Makes @name the format under test. False if there is none.
 *
 * "tiny_" before a name gives its entries and rules, in three levels of 8, 8 and 16 entries: the
 * engine takes no smaller table.
 */
bool use_format(const char *name);

#endif
