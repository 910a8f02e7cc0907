/* SPDX-License-Identifier: MIT */
/* Boot options: words that the loader has left in memory. Zero means the machine's best. */
#ifndef METAL_OPTIONS_H
#define METAL_OPTIONS_H

#include <slat/port.h>

struct options {
	/* memory-mib=N: how much the machine has. This one is required. */
	unsigned int memory_mib;
	/* page-kib=N: the size of a base page. */
	unsigned int page_kib;
	/* address-bits=N: the width of a guest-physical address. */
	unsigned int address_bits;
	/* dirty-bits=off: on arm64, hardware sets the access flag alone; on POWER, neither bit. */
	bool no_dirty_bits;
	/* omit-flush=STEP: run only that step, and break it on purpose. */
	const char *omit_flush;
};

/* Call it once. Fails on a word that it does not know. */
struct options options_read(void);

#endif
