/* SPDX-License-Identifier: MIT */
/* The guest: on each CPU, it carries out the orders that it finds in a mailbox. */
#ifndef METAL_GUEST_H
#define METAL_GUEST_H

#include <slat/port.h>

/* Evenly spaced words of guest memory. Each holds its own address plus the stamp. */
struct words {
	uint64_t gpa;
	uint64_t stride;
	uint64_t count;
	uint64_t stamp;
};

static inline uint64_t word_address(struct words words, uint64_t index)
{
	return words.gpa + index * words.stride;
}

enum action {
	WRITE,
	READ,
	/* Call the copy of arch_increment() at each address. */
	CALL,
	/* Read the words and write them with the next stamp, over and over, until told to stop. */
	CHURN,
};

struct mailbox {
	/* The hypervisor writes these. */
	bool pause_when_idle;
	enum action action;
	uint64_t orders;
	bool stop;
	/* The guest writes these. */
	uint64_t orders_done;
	uint64_t wrong_words;
	/* Both do: churning advances the stamp. */
	struct words words;
};

_Noreturn void guest_main(void *argument);

#endif
