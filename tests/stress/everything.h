/* SPDX-License-Identifier: MIT */
/* Every operation at once, through the whole life of a tree. *@state is the format. */
#ifndef TESTS_STRESS_EVERYTHING_H
#define TESTS_STRESS_EVERYTHING_H

void every_operation_at_once_loses_nothing(void **state);

#endif
