/* SPDX-License-Identifier: MIT */
/* What a step reads and writes, as a bit for each place. */
#ifndef TESTS_FOOTPRINT_H
#define TESTS_FOOTPRINT_H

#include <stdbool.h>

typedef unsigned __int128 place_set;

struct footprint {
	place_set reads;
	place_set writes;
};

/* If not, the two steps have the same effects in either order. */
static inline bool conflict(const struct footprint *a, const struct footprint *b)
{
	return (a->writes & (b->reads | b->writes)) || (a->reads & b->writes);
}

/* Places beyond the set's width share bits. That only makes more orders count as different. */
place_set bit_of_place(const void *place);
void forget_places(void);

#endif
