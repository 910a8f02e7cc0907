/* SPDX-License-Identifier: MIT */
/*
 * Which thread takes each step, in one play after another, until every order has been played.
 *
 * Two schedules are alike if one becomes the other by exchanging neighbouring steps that do not
 * conflict. A reduced search plays exactly one of each such class, by dynamic partial-order
 * reduction with source sets and sleep sets (Abdulla, Aronis, Jonsson and Sagonas).
 */
#ifndef TESTS_CHOICES_H
#define TESTS_CHOICES_H

#include <stddef.h>

#include "footprint.h"

#define MAX_PLAYERS 3U
#define MAX_STEPS 2000U

void choices_begin(bool reduced);

/* One of @enabled, which has a bit for each thread that can run, and is not 0. */
unsigned int choose(unsigned int enabled);
/* Follows each choose(). */
void step_was(const struct footprint *step);

/* Whether this play turned out to be like another. */
bool play_is_redundant(void);
/* Prepares the next play. False if there is none. */
bool choices_advance(void);

#endif
