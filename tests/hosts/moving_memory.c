/* SPDX-License-Identifier: MIT */
#include "moving_memory.h"

#define POISON 0xdeadbeefdeadbeef
/* The pages that are not used count as one more. */
#define ALL_PAGES (BIT(PAGES_A_BLOCK + 1) - 1)

static char *sides[2];
static struct {
	/* Keeps the host's own threads apart. vCPUs never take it. */
	pthread_mutex_t lock;
	/* Bit n is the side that page n is on. */
	atomic_ulong placement;
} blocks[BLOCKS];

static unsigned int side_of(unsigned int page)
{
	return blocks[page / PAGES_A_BLOCK].placement >> page % PAGES_A_BLOCK & 1;
}

static uint64_t *frame(unsigned int page, unsigned int side)
{
	return (uint64_t *)(sides[side] + page_offset(page));
}

void create_moving_memory(void)
{
	for (size_t side = 0; side < 2; side++)
		sides[side] = map_memory(BLOCKS * span(1));
	for (size_t block = 0; block < BLOCKS; block++) {
		pthread_mutex_init(&blocks[block].lock, NULL);
		blocks[block].placement = 0;
	}
	for (unsigned int page = 0; page < PAGES; page++)
		for (size_t word = 0; word < VCPUS; word++)
			frame(page, 1)[word] = POISON;
}

/* The accesses are plain, so TSan reports any of a vCPU's that the invalidation did not order. */
static void change_side(unsigned int page)
{
	uint64_t *from = frame(page, side_of(page)), *to = frame(page, !side_of(page));

	for (size_t word = 0; word < VCPUS; word++) {
		require(to[word] == POISON, "vCPU %zu wrote page %u through a stale translation",
			word, page);
		to[word] = from[word];
		from[word] = POISON;
	}
}

void destroy_moving_memory(void)
{
	for (unsigned int page = 0; page < PAGES; page++)
		change_side(page);
	for (size_t side = 0; side < 2; side++)
		unmap_memory(sides[side], BLOCKS * span(1));
}

enum slat_result find_moving_page(void *context, struct slat_hva address, unsigned int flags,
				  struct slat_host_page *page)
{
	unsigned int block = address.value / span(1), nth = 0;
	uint64_t placement = blocks[block].placement;

	(void)context;
	while (nth < PAGES_A_BLOCK && page_offset(block * PAGES_A_BLOCK + nth) != address.value)
		nth++;
	page->hpa = SLAT_HPA((uintptr_t)sides[placement >> nth & 1] + address.value);
	page->bytes = !placement || placement == ALL_PAGES ? span(1) : 0;
	/* A look-up that may sleep sometimes does, and its answer goes stale meanwhile. */
	if (!(flags & SLAT_FIND_NO_WAIT) && !roll(16))
		sleep_us(500);
	return SLAT_OK;
}

void find_moving_pages(void *context, struct slat_hva start, struct slat_page_run *run)
{
	for (uint64_t left = run->wanted; left; left &= left - 1) {
		const unsigned int i = __builtin_ctzll(left);
		struct slat_host_page page;

		find_moving_page(context, SLAT_HVA(start.value + i * span(0)), SLAT_FIND_NO_WAIT,
				 &page);
		run->hpa[i] = page.hpa;
	}
}

void move_page(struct slat_agent *agent, unsigned int page)
{
	unsigned int block = page / PAGES_A_BLOCK;

	pthread_mutex_lock(&blocks[block].lock);
	assert_ok(slat_vm_invalidate_begin(agent, SLAT_HVA(page_offset(page)), span(0)));
	change_side(page);
	blocks[block].placement ^= BIT(page % PAGES_A_BLOCK);
	assert_ok(slat_vm_invalidate_end(agent, SLAT_HVA(page_offset(page)), span(0)));
	pthread_mutex_unlock(&blocks[block].lock);
}

void move_block(struct slat_agent *agent, unsigned int block)
{
	unsigned int first = block * PAGES_A_BLOCK, side;

	pthread_mutex_lock(&blocks[block].lock);
	side = !side_of(first);
	assert_ok(slat_vm_invalidate_begin(agent, SLAT_HVA(block * span(1)), span(1)));
	for (unsigned int page = first; page < first + PAGES_A_BLOCK; page++)
		if (side_of(page) != side)
			change_side(page);
	blocks[block].placement = side ? ALL_PAGES : 0;
	assert_ok(slat_vm_invalidate_end(agent, SLAT_HVA(block * span(1)), span(1)));
	pthread_mutex_unlock(&blocks[block].lock);
}

void copy_page(unsigned int page, uint64_t words[VCPUS])
{
	const uint64_t *from;

	pthread_mutex_lock(&blocks[page / PAGES_A_BLOCK].lock);
	from = frame(page, side_of(page));
	for (size_t word = 0; word < VCPUS; word++)
		words[word] = __atomic_load_n(&from[word], __ATOMIC_RELAXED);
	pthread_mutex_unlock(&blocks[page / PAGES_A_BLOCK].lock);
}
