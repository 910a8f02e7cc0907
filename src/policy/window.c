/* SPDX-License-Identifier: MIT */
/*
 * A dirty ring without a fault for each page, on a CPU with no PML buffer.
 *
 * The pages ahead of a sequential writer become writable and clean: its vCPU's window. Closing the
 * window gives the vCPU the ones that hardware has made dirty, to log, and write-protects the rest.
 *
 * Neither step flushes TLBs. A CPU writes through a clean TLB entry only after it has set the D bit
 * in the PTE, atomically and with a fresh look at its permissions. So the cmpxchg that
 * write-protects a clean page either sees that bit, or makes the write fault. Intel's CPUs without
 * CET can set the bit just after it, but their write faults all the same. A TLB entry that is still
 * dirty belongs to a clear that has not flushed yet, and so comes before the page's copy.
 */
#include "policy/policy.h"
#include "tree/report.h"

/* So many written pages in a row make a sweep, which should go on for so many times its length. */
#define LEAST_SWEEP 2U
#define SWEEP_GROWTH 8U

static bool has_flags(const struct slat_format *format, uint64_t entry, uint64_t flags)
{
	return slat_is_present(format, entry) && slat_test_flags(format, entry, flags) == flags;
}

/* The base page at @gpa, which may have wrapped or left the tree; or else an empty PTE. */
static uint64_t base_page_at(const struct slat_tree *tree, uint64_t gpa)
{
	struct slat_pte_ref pte;

	return slat_find_base_pte(tree, gpa, &pte) ? pte.entry : tree->format.empty;
}

/* The pages in a row beside @gpa that were written in this round. @step may be negative. */
static uint64_t count_written(const struct slat_tree *tree, uint64_t gpa, uint64_t step)
{
	const struct slat_format *format = &tree->format;
	uint64_t written = 0;

	while (written < SLAT_WINDOW_PAGES / SWEEP_GROWTH &&
	       has_flags(format, base_page_at(tree, gpa + (written + 1) * step),
			 format->write | format->dirty))
		written++;
	return written;
}

static bool can_open(const struct slat_format *format, uint64_t entry)
{
	return has_flags(format, entry, format->may_write) &&
	       !slat_test_flags(format, entry, format->write);
}

struct slat_write_sweep slat_find_sweep(const struct slat_tree *tree, uint64_t gpa)
{
	const uint64_t page = slat_span(&tree->format, 0);
	const uint64_t below = count_written(tree, gpa, -page);
	const uint64_t above = count_written(tree, gpa, page);
	const uint64_t swept = slat_max(below, above);
	const bool descends = above > below;

	if (swept < LEAST_SWEEP ||
	    !can_open(&tree->format, base_page_at(tree, descends ? gpa - page : gpa + page)))
		return (struct slat_write_sweep){ .pages = 0 };
	return (struct slat_write_sweep){ gpa, swept * SWEEP_GROWTH, descends };
}

static struct slat_range range_ahead(const struct slat_format *format,
				     struct slat_write_sweep sweep, struct slat_range bounds)
{
	const uint64_t page = slat_span(format, 0);
	const uint64_t block = slat_round_down(format, sweep.gpa, 1);
	const uint64_t start = slat_max(block, bounds.start.value);
	const uint64_t end =
		slat_min(block + slat_span(format, 1), bounds.start.value + bounds.bytes);
	const uint64_t bytes = slat_min(
		sweep.pages * page, sweep.descends ? sweep.gpa - start : end - sweep.gpa - page);

	return SLAT_RANGE(sweep.descends ? sweep.gpa - bytes : sweep.gpa + page, bytes);
}

/* Keeps a report from taking one window's pages for another's. No PTE is touched under it. */
static void lock_window(struct slat_window *window, const struct slat_host *host)
{
	slat_pause_before(SLAT_TOUCH_LOG, window);
	slat_spin_lock(&window->lock, host);
}

static bool try_open_page(struct slat_worker *worker, struct slat_pte_ref *pte)
{
	const struct slat_format *format = &worker->tree->format;

	do {
		pte->entry = slat_read_pte(pte->ptep);
		if (!can_open(format, pte->entry))
			return false;
	} while (!slat_try_set_pte(
		worker, pte,
		slat_set_flags(format, slat_clear_flags(format, pte->entry, format->dirty),
			       format->write)));
	return true;
}

/*
 * No page leaves the tree before the window is published: a zap waits for the lock, a teardown for
 * the tree to be retired, and a merge for the clock.
 */
unsigned int slat_open_window(struct slat_worker *worker, struct slat_window *window,
			      struct slat_log_clock *clock, struct slat_write_sweep sweep,
			      struct slat_range bounds)
{
	const struct slat_tree *tree = worker->tree;
	const uint64_t page = slat_span(&tree->format, 0);
	const struct slat_range range = range_ahead(&tree->format, sweep, bounds);
	struct slat_pte_ref pte;
	uint64_t pages = 0;

	slat_assert_mode(worker, SLAT_SHARED);
	if (!range.bytes || slat_is_retired(tree) || !slat_clock_try_enter(clock))
		return 0;
	if (slat_find_base_pte(tree, range.start.value, &pte))
		for (unsigned int i = 0; i < range.bytes / page; i++, pte.ptep++, pte.gpa += page)
			pages |= (uint64_t)try_open_page(worker, &pte) << i;

	lock_window(window, &tree->host);
	window->tree = tree;
	__atomic_store_n(&window->gpa, range.start.value, __ATOMIC_RELAXED);
	window->pages = pages;
	slat_spin_unlock(&window->lock);
	slat_clock_leave(clock);
	return slat_count_bits(pages);
}

/* Returns whether the page was written. It then stays writable, like any page that is logged. */
static bool close_page(struct slat_worker *worker, struct slat_pte_ref *pte)
{
	const struct slat_format *format = &worker->tree->format;

	do {
		pte->entry = slat_read_pte(pte->ptep);
		/* Write tracking may have taken the write bit since, so that does not tell. */
		if (has_flags(format, pte->entry, format->dirty))
			return true;
	} while (has_flags(format, pte->entry, format->write) &&
		 !slat_try_set_pte(worker, pte,
				   slat_clear_flags(format, pte->entry, format->write)));
	return false;
}

bool slat_close_window(struct slat_worker *worker, struct slat_window *window)
{
	const struct slat_tree *tree = worker->tree;
	struct slat_pte_ref first;
	uint64_t written = 0;

	slat_assert_mode(worker, SLAT_SHARED);
	if (tree != window->tree)
		return true;
	/* A table that is removed after this keeps its dirty PTEs, so those are still seen here. */
	if (!slat_find_base_pte(tree, window->gpa, &first))
		return false;
	for (uint64_t left = window->pages; left; left &= left - 1) {
		const unsigned int i = slat_first_bit(left);
		struct slat_pte_ref pte = { .ptep = first.ptep + i,
					    .gpa = first.gpa + i * slat_span(&tree->format, 0) };

		written |= (uint64_t)close_page(worker, &pte) << i;
	}

	lock_window(window, &tree->host);
	window->written |= written;
	slat_spin_unlock(&window->lock);
	return true;
}

void slat_note_zapped_in_window(struct slat_window *window, const struct slat_tree *tree,
				const struct slat_report *leaves, uint64_t written)
{
	const unsigned int shift = tree->format.shift[0];
	const uint64_t start = leaves->start.value;

	if (leaves->leaf_bytes != SLAT_BIT(shift))
		return;
	lock_window(window, &tree->host);
	if (window->tree == tree && (start - window->gpa) >> shift < SLAT_GROUP)
		window->written |= written << ((start - window->gpa) >> shift) & window->pages;
	else if (window->tree == tree && (window->gpa - start) >> shift < SLAT_GROUP)
		window->written |= written >> ((window->gpa - start) >> shift) & window->pages;
	slat_spin_unlock(&window->lock);
}

void slat_detach_window(struct slat_window *window, bool keeps_writes)
{
	window->tree = NULL;
	if (!keeps_writes)
		window->written = 0;
}

uint64_t slat_take_window(struct slat_window *window, const struct slat_host *host)
{
	uint64_t written;

	lock_window(window, host);
	written = window->written;
	window->pages = window->written = 0;
	slat_spin_unlock(&window->lock);
	return written;
}
