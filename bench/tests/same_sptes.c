/* SPDX-License-Identifier: MIT */
/*
 * Plays the same faults and operations on stock KVM and on slat's port, on hosts that no emulator
 * has as well, and compares each page's walk bit for bit after every step.
 */
#include <stdio.h>
#include <string.h>

#include "fail.h"
#include "guest.h"
#include "hardware.h"
#include "peer.h"
#include "shim/memory.h"

/* Two huge pages. A script on a 1 GiB page looks at as many of its pages. */
#define PAGES 1024UL
#define MAX_STEPS 8
#define LEVELS (ROOT_LEVEL + 1)
/* Where KVM marks an SPTE as present, in either format. */
#define KVM_PRESENT (1UL << 11)
#define NPT_DIRTY (1UL << 6)
#define NPT_NO_EXECUTE (1UL << 63)

static const struct host {
	const char *name;
	struct host_cpu cpu;
} hosts[] = {
	{ "EPT", { .npt = false } },
	{ "EPT with MBEC", { .executes_by_mode = true } },
	{ "EPT without A/D bits", { .lacks_ad_bits = true } },
	{ "EPT with MBEC and without A/D bits",
	  { .executes_by_mode = true, .lacks_ad_bits = true } },
	{ "EPT under a nested guest", { .runs_nested_guest = true } },
	{ "NPT", { .npt = true } },
	{ "NPT with GMET", { .npt = true, .executes_by_mode = true } },
};

/* Each is done to every page. READS to PRE_FAULTS are in the order of enum access. */
enum step {
	END,
	READS,
	WRITES,
	FETCHES,
	PRE_FAULTS,
	/* Neighbours differ in the access, and in what the host has there. */
	MIXED_FAULTS,
	SPLIT,
	PROTECT,
	CLEAN,
	CLEAN_BY_MASK,
	AGE,
	AGE_BY_PAGE,
	MERGE,
};

static const struct script {
	const char *name;
	struct touch memory;
	enum step steps[MAX_STEPS];
} scripts[] = {
	{ "small pages", { .host_page = LEAF_4K }, { WRITES, PROTECT, WRITES, CLEAN, AGE } },
	{ "masks", { .host_page = LEAF_4K }, { READS, CLEAN_BY_MASK, AGE_BY_PAGE, CLEAN_BY_MASK } },
	{ "mixed pages", { .host_page = LEAF_4K }, { MIXED_FAULTS, CLEAN_BY_MASK, AGE_BY_PAGE } },
	{ "fetches", { .host_page = LEAF_4K }, { FETCHES, AGE } },
	{ "pre-faults", { .host_page = LEAF_4K }, { PRE_FAULTS, PROTECT } },
	{ "read-only pages", { .read_only = true }, { READS, PROTECT, AGE } },
	{ "MMIO", { .mmio = true }, { READS, PROTECT, CLEAN, AGE } },
	{ "a log", { .host_page = LEAF_2M }, { WRITES, SPLIT, CLEAN_BY_MASK, PROTECT, AGE } },
	{ "a log that ends", { .host_page = LEAF_2M }, { WRITES, SPLIT, MERGE } },
	{ "old huge pages", { .host_page = LEAF_2M }, { READS, AGE, SPLIT } },
	{ "protected huge pages", { .host_page = LEAF_2M }, { WRITES, PROTECT, SPLIT } },
	{ "huge fetches", { .host_page = LEAF_2M }, { FETCHES } },
	{ "fetches after reads", { .host_page = LEAF_2M }, { READS, FETCHES } },
	{ "huge pre-faults", { .host_page = LEAF_2M }, { PRE_FAULTS, SPLIT } },
	{ "read-only huge pages",
	  { .host_page = LEAF_2M, .read_only = true },
	  { READS, SPLIT, MERGE } },
	{ "a 1 GiB page", { .host_page = LEAF_1G }, { WRITES, FETCHES, SPLIT } },
};

/* The SPTEs on the way to each page after each step, less the addresses of tables. */
typedef uint64_t transcript[MAX_STEPS][PAGES][LEVELS];

/* Returns the last SPTE. */
static uint64_t record_walk(const struct guest *guest, uint64_t page, uint64_t sptes[LEVELS])
{
	uint64_t spte = guest->side->root(guest->vm);

	for (unsigned int level = LEVELS; level--;) {
		spte = find_table(guest, spte & EPT_ADDRESS)[(page >> 9 * level) % EPT_ENTRIES];
		/*
		 * Without A/D bits the CPU ignores the accessed bit. Linux 7.3 clears it too when
		 * it ages a leaf, but only its own aging reads it, and slat's goes by the
		 * permissions.
		 */
		sptes[level] =
			spte & KVM_PRESENT && !(spte & EPT_RWX) ? spte & ~EPT_ACCESSED : spte;
		if (!level || (spte & (KVM_PRESENT | EPT_HUGE)) != KVM_PRESENT)
			break;
		sptes[level] &= ~EPT_ADDRESS;
	}
	return spte;
}

static bool would_fault(const struct guest *guest, uint64_t page, enum access access)
{
	const struct host_cpu *cpu = guest->data;
	uint64_t sptes[LEVELS];
	const uint64_t spte = record_walk(guest, page, sptes);

	if (!(spte & KVM_PRESENT))
		return true;
	if (access == FETCH)
		return cpu->npt ? spte & NPT_NO_EXECUTE : !(spte & EPT_EXECUTE);
	/* Both formats have these two bits in the same place. */
	return !(spte & (access == WRITE ? EPT_WRITE : EPT_READ));
}

static void touch_all(const struct guest *guest, struct touch touch, enum access access)
{
	touch.access = access;
	for (uint64_t page = 0; page < PAGES; page++)
		if (would_fault(guest, page, access))
			guest->side->touch(guest->vm, page, touch);
}

static void take_step(const struct guest *guest, const struct script *script, enum step step)
{
	/* Whole words, runs at odd and even places, and single pages. */
	uint64_t bitmap[PAGES / 64] = { ~0UL, 0x0ff0f00e01c05a81, 1UL << 63, 1, 0, ~0UL, ~1UL };
	const struct side *side = guest->side;

	switch (step) {
	case MIXED_FAULTS:
		for (uint64_t page = 0; page < PAGES; page++)
			side->touch(guest->vm, page,
				    (struct touch){ .access = page % 3 ? READ : PRE_FAULT,
						    .read_only = page % 5 == 1,
						    .mmio = page % 21 == 2,
						    .honours_guest_pat = page % 2 });
		break;
	case SPLIT:
		side->split(guest->vm);
		break;
	case PROTECT:
		side->protect(guest->vm);
		break;
	case CLEAN:
		side->clear_dirty(guest->vm);
		break;
	case CLEAN_BY_MASK:
		side->clear_dirty_by_mask(guest->vm, bitmap);
		break;
	case AGE:
		side->age(guest->vm, false);
		break;
	case AGE_BY_PAGE:
		side->age_by_page(guest->vm, bitmap);
		break;
	case MERGE:
		side->merge(guest->vm);
		if (side->is_stock && !KVM_MERGES_IN_PLACE)
			touch_all(guest, script->memory, READ);
		break;
	default:
		touch_all(guest, script->memory, (enum access)(step - READS));
	}
}

static void play(const struct side *side, const struct host_cpu *cpu, const struct script *script,
		 transcript seen)
{
	struct guest guest = { .side = side, .pages = PAGES };

	if (script->memory.host_page == LEAF_1G)
		guest.pages = pages_in(LEAF_1G);
	guest.data = memcpy(allocate_or_fail(1, sizeof(*cpu)), cpu, sizeof(*cpu));
	set_failure_context(script->name, side->name);
	arena_reset(2 * PAGES);
	guest.vm = side->create_on(cpu, guest.pages);
	memset(seen, 0, sizeof(transcript));
	for (unsigned int step = 0; script->steps[step] != END; step++) {
		take_step(&guest, script, script->steps[step]);
		for (uint64_t page = 0; page < PAGES; page++)
			record_walk(&guest, page, seen[step][page]);
	}
	guest_destroy(&guest);
}

/* Prints the first difference. */
static bool sides_agree(const struct host *host, bool nx_rule, const struct script *script)
{
	static transcript stock, slat;
	struct host_cpu cpu = host->cpu;
	uint64_t excused = 0;

	cpu.has_nx_rule = nx_rule;
	play(&stock_side, &cpu, script, stock);
	play(&module_side, &cpu, script, slat);
	/* Linux 6.12 reports and clears the dirty bit of a leaf that a fetch has split off. */
	if (KVM_REPORTS_PAGES && nx_rule && script->steps[1] == FETCHES)
		excused = cpu.npt ? NPT_DIRTY : EPT_DIRTY;
	for (size_t i = 0; i < MAX_STEPS * PAGES * LEVELS; i++) {
		const size_t step = i / LEVELS / PAGES, page = i / LEVELS % PAGES,
			     level = i % LEVELS;

		if ((stock[step][page][level] | excused) == (slat[step][page][level] | excused))
			continue;
		printf("%s%s, %s, step %zu, page %#zx, level %zu: stock has %#lx, slat %#lx\n",
		       host->name, nx_rule ? ", NX rule" : "", script->name, step + 1, page,
		       level + 1, stock[step][page][level], slat[step][page][level]);
		return false;
	}
	return true;
}

int main(void)
{
	unsigned int played = 0, agreed = 0;

	for (size_t host = 0; host < sizeof(hosts) / sizeof(*hosts); host++)
		for (size_t script = 0; script < sizeof(scripts) / sizeof(*scripts); script++)
			for (int nx_rule = 0; nx_rule < 2; nx_rule++, played++)
				agreed += sides_agree(&hosts[host], nx_rule, &scripts[script]);
	printf("slat's SPTEs are stock's in %u of %u plays\n", agreed, played);
	return agreed != played;
}
