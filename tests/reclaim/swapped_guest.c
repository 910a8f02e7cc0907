/* SPDX-License-Identifier: MIT */
#include "swapped_guest.h"

#include <sys/mman.h>
#include <unistd.h>

struct slat_swap *swap;
void (*after_look_up)(void);
uint64_t claimed_page_bytes;

void start_swap(uint64_t limit, unsigned int flags)
{
	const struct slat_swap_config config = { sizeof(config), ".", limit, flags };

	assert_ok(slat_swap_create(&config, &swap));
}

void stop_swap(void)
{
	assert_int_equal(swap_stats().resident_bytes, 0);
	assert_int_equal(swap_stats().swapped_bytes, 0);
	assert_ok(slat_swap_destroy(swap));
}

struct slat_swap_stats swap_stats(void)
{
	struct slat_swap_stats stats = { .size = sizeof(stats) };

	assert_ok(slat_swap_stats(swap, &stats));
	return stats;
}

static enum slat_result interfere(void *context, struct slat_hva address, unsigned int flags,
				  struct slat_host_page *page)
{
	void (*then)(void) = after_look_up;

	(void)context, (void)address, (void)flags;
	if (claimed_page_bytes)
		page->bytes = claimed_page_bytes;
	if (then) {
		after_look_up = NULL;
		then();
	}
	return SLAT_OK;
}

struct slat_posix *create_posix(uint64_t page_bytes)
{
	const struct slat_posix_config config = { .size = sizeof(config),
						  .format = arch_format(),
						  .page_bytes = page_bytes,
						  .find_page = interfere };
	struct slat_posix *posix;

	assert_ok(slat_posix_create(&config, &posix));
	return posix;
}

void start_swapped_guest(struct swapped_guest *guest, size_t pages, uint64_t page_bytes,
			 struct slat_reclaim_vm_config config)
{
	*guest = (struct swapped_guest){ .page_bytes = page_bytes, .pages = pages };
	config.size = sizeof(config);
	guest->posix = create_posix(page_bytes);
	assert_ok(slat_swap_join(swap, guest->posix, &config));
	assert_ok(slat_swap_map(guest->posix, pages * page_bytes, (void **)&guest->ram));
	assert_ok(slat_vcpu_create(guest->posix, NULL, &guest->vcpu));
	guest->slot = add_slot(agent_of(guest), SLAT_RANGE(0, pages * page_bytes),
			       (uintptr_t)guest->ram, 0);
}

void stop_swapped_guest(struct swapped_guest *guest)
{
	expect_valid(agent_of(guest));
	assert_ok(slat_slot_delete(agent_of(guest), guest->slot));
	slat_vcpu_destroy(guest->vcpu);
	assert_ok(slat_swap_unmap(guest->posix, guest->ram));
	assert_ok(slat_swap_leave(guest->posix));
	assert_ok(slat_posix_destroy(guest->posix));
}

static struct slat_gpa end_of(const struct swapped_guest *guest, size_t page, unsigned int end)
{
	return SLAT_GPA(page * guest->page_bytes + end * (guest->page_bytes - sizeof(uint64_t)));
}

enum slat_result try_write_page(const struct swapped_guest *guest, size_t page, uint64_t version)
{
	enum slat_result result = SLAT_OK;

	for (unsigned int end = 0; end < 2 && result == SLAT_OK; end++) {
		const struct slat_gpa gpa = end_of(guest, page, end);
		const uint64_t word = version * (gpa.value + 1);

		result = slat_vcpu_write(guest->vcpu, gpa, &word, sizeof(word), NULL);
	}
	return result;
}

enum slat_result try_check_page(const struct swapped_guest *guest, size_t page, uint64_t version)
{
	for (unsigned int end = 0; end < 2; end++) {
		const struct slat_gpa gpa = end_of(guest, page, end);
		uint64_t word;
		enum slat_result result =
			slat_vcpu_read(guest->vcpu, gpa, &word, sizeof(word), NULL);

		if (result != SLAT_OK)
			return result;
		assert_int_equal(word, version * (gpa.value + 1));
	}
	return SLAT_OK;
}

void write_pages(const struct swapped_guest *guest, uint64_t version)
{
	for (size_t page = 0; page < guest->pages; page++)
		assert_ok(try_write_page(guest, page, version));
}

void check_pages(const struct swapped_guest *guest, uint64_t version)
{
	for (size_t page = 0; page < guest->pages; page++)
		assert_ok(try_check_page(guest, page, version));
}

uint64_t bytes_in_core(const struct swapped_guest *guest)
{
	const size_t bytes = guest->pages * guest->page_bytes, page = (size_t)getpagesize();
	const size_t unit = span(0) > page ? span(0) : page;
	unsigned char *present = malloc(bytes / page);
	uint64_t total = 0;

	assert_int_equal(mincore(guest->ram, bytes, present), 0);
	for (size_t at = 0; at < bytes; at += page) {
		if (present[at / page] & 1) {
			total += unit;
			at += unit - at % unit - page;
		}
	}
	free(present);
	return total;
}
