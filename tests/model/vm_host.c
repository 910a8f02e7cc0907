/* SPDX-License-Identifier: MIT */
#include "vm_host.h"

#include "hardware/check.h"
#include "machine.h"

#define MAX_AREAS 256U
#define MAX_WRITTEN_COPIES 16U

struct vm_host vm_host;

static struct area areas[MAX_AREAS];
static size_t area_count;
/* Each has host-physical space of its own, so that no page ever comes back. */
static uint64_t generations;
static uint64_t written_copies[MAX_WRITTEN_COPIES];
static size_t written_count;

static const enum mode modes[] = {
	[SLAT_LOCKLESS] = MODE_LOCKLESS,
	[SLAT_SHARED] = MODE_SHARED,
	[SLAT_EXCLUSIVE] = MODE_EXCLUSIVE,
};

void renew(struct area *area)
{
	area->hpa = ++generations * HOST_BYTES + (area->hva - HOST);
}

struct area *back(uint64_t hva, uint64_t bytes, unsigned int level)
{
	struct area *area;

	require(area_count < MAX_AREAS, "raise MAX_AREAS");
	area = &areas[area_count++];
	*area = (struct area){ .hva = hva, .bytes = bytes, .level = level };
	renew(area);
	return area;
}

static bool holds_whole_block(const struct area *area, uint64_t hva, unsigned int level)
{
	const struct slat_range block = SLAT_RANGE(block_start(hva, level), span(level));

	for (const struct area *newer = area + 1; newer < areas + area_count; newer++)
		if (overlaps(block, newer->hva, newer->bytes))
			return false;
	return block.start.value >= area->hva &&
	       block.start.value + block.bytes <= area->hva + area->bytes;
}

static const struct area *area_at(uint64_t hva)
{
	const struct area *area = &areas[area_count - 1];

	require(hva - HOST < HOST_BYTES && hva % span(0) == 0, "%#" PRIx64 " is no host page", hva);
	while (hva - area->hva >= area->bytes)
		area--;
	return area;
}

uint64_t identical_page(uint64_t hva)
{
	const struct area *area = area_at(hva);

	for (size_t i = 0; i < written_count; i++)
		if (written_copies[i] == hva)
			return 0;
	return area->original ? area->original + (hva - area->hva) : 0;
}

void note_host_page_written(uint64_t hva)
{
	if (!identical_page(hva))
		return;
	require(written_count < MAX_WRITTEN_COPIES, "raise MAX_WRITTEN_COPIES");
	written_copies[written_count++] = hva;
}

static void break_copy_on_write(uint64_t hva)
{
	const struct area *area = area_at(hva);
	const uint64_t start = block_start(hva, area->copy_level);

	if (area->copy_on_write)
		back(start, span(area->copy_level), area->copy_level)->original =
			area->hpa + (start - area->hva);
}

enum slat_result host_page_at(uint64_t hva, struct slat_host_page *page)
{
	const struct area *area = area_at(hva);
	unsigned int level;

	for (level = area->level; level && !holds_whole_block(area, hva, level); level--)
		;
	page->hpa = SLAT_HPA(area->hpa + (hva - area->hva));
	page->bytes = level ? span(level) : 0;
	page->writable = !area->read_only;
	return area->result;
}

static enum slat_result find_page(void *caller, struct slat_hva address, unsigned int flags,
				  struct slat_host_page *page)
{
	enum slat_result result;

	require(caller == me && page->node == SLAT_NO_NODE, "find_page() got wrong arguments");
	require(me->mode == (flags & SLAT_FIND_NO_WAIT ? MODE_SHARED : MODE_UNLOCKED),
		"find_page() in the wrong mode");
	machine.count.look_ups++;
	machine_step(false);
	if (vm_host.before_look_up)
		vm_host.before_look_up(address.value, flags);
	if (flags & SLAT_FIND_WRITE)
		break_copy_on_write(address.value);
	result = host_page_at(address.value, page);
	if (!vm_host.hides_nodes)
		page->node = node_of_page(page->hpa.value);
	if (vm_host.after_look_up)
		vm_host.after_look_up();
	machine_step(true);
	return result;
}

static void find_resident_pages(void *caller, struct slat_hva start, struct slat_page_run *run)
{
	require(caller == me && run->wanted && !run->resident && !run->writable,
		"find_resident_pages() got wrong arguments");
	require(me->mode == MODE_SHARED, "find_resident_pages() in the wrong mode");
	machine.count.runs_described++;
	machine_step(false);
	for (unsigned int i = 0; i < SLAT_RUN_PAGES; i++) {
		const uint64_t hva = start.value + i * span(0);
		struct slat_host_page page;

		run->hpa[i] = SLAT_HPA(0);
		if (!(run->wanted & BIT(i)) || area_at(hva)->absent ||
		    host_page_at(hva, &page) != SLAT_OK)
			continue;
		run->resident |= BIT(i);
		run->writable |= page.writable ? BIT(i) : 0;
		run->hpa[i] = page.hpa;
	}
	if (vm_host.amend_run)
		vm_host.amend_run(start.value, run);
	machine_step(true);
}

static void enter_mode(void *caller, enum slat_mode mode)
{
	require(caller == me, "enter() got the wrong caller");
	machine.count.entered[mode]++;
	machine_step(false);
	enter(modes[mode]);
	machine_step(false);
}

static void leave_mode(void *caller, enum slat_mode mode)
{
	require(caller == me && me->mode == modes[mode], "leave() got wrong arguments");
	leave();
	if (vm_host.after_leave)
		vm_host.after_leave();
	machine_step(true);
	if (me != MAIN_THREAD && mode != SLAT_LOCKLESS && lock_is_wanted())
		thread_wait();
}

static void wait_for_grace_period(void *caller)
{
	require(caller == me && me->mode == MODE_UNLOCKED, "a wait from inside a mode");
	grace_wait();
	machine_step(true);
}

void vm_host_start(struct slat_host *host)
{
	vm_host = (struct vm_host){ 0 };
	area_count = 0;
	generations = 0;
	written_count = 0;
	back(HOST, HOST_BYTES, 0);

	host->enter = enter_mode;
	host->leave = leave_mode;
	host->wait_for_grace_period = wait_for_grace_period;
	host->find_page = find_page;
	if (machine.options.finds_resident_pages)
		host->find_resident_pages = find_resident_pages;
}
