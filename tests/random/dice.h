/* SPDX-License-Identifier: MIT */
/* Random choices for the model, bunched where tables and leaves meet. */
#ifndef TESTS_DICE_H
#define TESTS_DICE_H

#include "hardware/input.h"
#include "model/ops.h"

/* Two giant leaves' worth, on either side of a boundary between entries of the root. */
#define WINDOW (ROOT_BOUNDARY - GIANT)
#define WINDOW_BYTES (2 * GIANT)

/* The episodes: on a tree, on two threads, and on a VM. Each restarts the machine. */
void play_operations(void);
void play_schedule(void);
void play_calls(void);

/* Plays @episode on a new machine for each seed from SLAT_TEST_SEED on. */
void play_episodes(void (*episode)(void), uint64_t episodes);
/* After a failure: prints the seed, if there was one. */
void print_seed(void);

unsigned int roll(uint64_t sides);
bool coin(void);
uint64_t random_word(void);
unsigned int random_access(void);
unsigned int random_aging_flags(void);
/* Half the time, spreads the host's pages over many nodes, of which one may be full. */
void maybe_use_nodes(void);
uint64_t random_page(void);
struct slat_range random_range(void);
/* The same, but short enough to hold base pages only. */
struct slat_range random_short_range(void);

/* For machine.at_each_step: now and then, some vCPU uses some page. */
void sometimes_access(void);

#endif
