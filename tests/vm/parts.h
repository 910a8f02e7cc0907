/* SPDX-License-Identifier: MIT */
/* What the guest and the host do to RAM, as parts that tests play against each other. */
#ifndef TESTS_VM_PARTS_H
#define TESTS_VM_PARTS_H

#include "calls.h"

/* The page that races are about. */
#define TARGET (BASE + PAGE)

/* Of RAM, wherever that lies. */
void write_page(uint64_t page);
/* To the target, without handling a fault. */
void write_if_possible(void);

/* Fetches the log, and clears what it held. */
void copy_round(void);
void replace_target(void);
/* Up by a page. */
void shift_ram(void);
void make_read_only(void);
void make_device(void);

/* From a callback outside any mode, in the middle of a call of this thread's own agent. */
void run_as_another_agent(void (*part)(void));

#endif
