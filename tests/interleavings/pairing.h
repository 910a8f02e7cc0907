/* SPDX-License-Identifier: MIT */
/* Two operations on one machine, as a program for the search. */
#ifndef TESTS_PAIRING_H
#define TESTS_PAIRING_H

#include "operations.h"
#include "search.h"

struct pair {
	const struct start *start;
	const struct operation *operations[2];
	/* A third thread is the guest, which writes once. */
	bool with_guest;
	/* If not 0, a bound: a step begins only at so many entries from the start of each table. */
	unsigned int entries;
	/* Optional. Sees the machine after each play. */
	void (*observe)(void);
};

/* Fails the test if a schedule breaks a rule or a promise, or the search is not complete. */
void search_pair(const struct pair *pair, struct search *result);

/* A teardown for cmocka. After a failure, prints the arguments that play its schedule again. */
int clean_up_after_search(void **state);

#endif
