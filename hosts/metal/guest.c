/* SPDX-License-Identifier: MIT */
/* This file runs inside the guest. */
#include "guest.h"

#include "arch/arch.h"
#include "runtime/sync.h"

static bool act_on_word(enum action action, uint64_t address, uint64_t stamp)
{
	volatile uint64_t *word = (uint64_t *)address;

	if (action == READ)
		return *word == address + stamp;
	if (action == CALL)
		return ((uint64_t(*)(uint64_t))address)(stamp) == stamp + 1;
	*word = address + stamp;
	return true;
}

static void act(struct mailbox *mailbox, enum action action, uint64_t stamp)
{
	for (uint64_t i = 0; i < mailbox->words.count; i++)
		if (!act_on_word(action, word_address(mailbox->words, i), stamp))
			mailbox->wrong_words++;
}

static void churn(struct mailbox *mailbox)
{
	while (!load(mailbox->stop)) {
		act(mailbox, READ, mailbox->words.stamp);
		act(mailbox, WRITE, mailbox->words.stamp + 1);
		increment(mailbox->words.stamp);
	}
}

void guest_main(void *argument)
{
	struct mailbox *mailbox = argument;

	for (;;) {
		while (load(mailbox->orders) == mailbox->orders_done)
			if (mailbox->pause_when_idle)
				arch_guest_pause();
		if (mailbox->action == CHURN)
			churn(mailbox);
		else
			act(mailbox, mailbox->action, mailbox->words.stamp);
		increment(mailbox->orders_done);
	}
}
