// SPDX-License-Identifier: MIT
/* Tables are emptied and needed again, faster than grace periods pass. */
#include "support/charges.h"
#include "workload.h"

#define CHURN_BLOCKS 64
#define CHURN_ROUNDS 200
#define REFAULTS 2000
#define NO_LIMIT 0
#define TIGHT_HEADROOM (256UL << 10)

/* In each round the host calls @take_away, and the guest writes the first page of each block. */
static void churn(size_t blocks, int rounds, void (*take_away)(struct ram *ram), uint64_t headroom)
{
	struct ram *ram;

	charges_begin();
	ram = workload_ram(blocks * PAGES_IN_2M, BACKING_SMALL, LOG_BITMAP);
	ram_write_spaced(ram, PAGES_IN_2M);
	charges_watch_growth(headroom);
	phase_begin();
	for (int round = 0; round < rounds; round++) {
		take_away(ram);
		ram_write_spaced(ram, PAGES_IN_2M);
	}
	phase_end();
	report("peak_kib", charged_peak_growth() >> 10);
	for (size_t page = 0; page < ram->pages; page += PAGES_IN_2M)
		ram_read(ram, page, 1);
}

static void invalidate_all(struct ram *ram)
{
	ram_invalidate(ram, 0, ram->pages);
}

static void discard_first_page(struct ram *ram)
{
	ram_discard(ram, 0, 1);
}

static void table_churn(void)
{
	churn(CHURN_BLOCKS, CHURN_ROUNDS, invalidate_all, NO_LIMIT);
}

/* If it outgrows the headroom, it is killed, and its missing figures fail the comparison. */
static void table_churn_tight(void)
{
	churn(CHURN_BLOCKS, CHURN_ROUNDS, invalidate_all, TIGHT_HEADROOM);
}

/* A table's only page comes and goes. */
static void lone_page_refault(void)
{
	churn(1, REFAULTS, discard_first_page, NO_LIMIT);
}

const struct workload churn_workloads[] = {
	{ "lone_page_refault", lone_page_refault, .also_nocbs = true },
	{ "table_churn", table_churn, .also_nocbs = true },
	{ "table_churn_tight", table_churn_tight, .also_nocbs = true },
	{},
};
