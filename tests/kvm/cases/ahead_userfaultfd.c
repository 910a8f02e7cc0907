// SPDX-License-Identifier: MIT
/*
 * Every other page is a trap of userfaultfd's. While the rest are mapped ahead, the VMM hears of
 * each trap that the guest touches, and of no other.
 */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fail.h"
#include "support/files.h"
#include "support/neighbours.h"

/* Linux 7.3's read-write protection. Its request is laid out as that for write-protection. */
#ifndef UFFDIO_RWPROTECT
#define UFFD_FEATURE_RWP (1 << 17)
#define UFFDIO_REGISTER_MODE_RWP (1ULL << 3)
#define UFFDIO_RWPROTECT _IOWR(UFFDIO, 0x09, struct uffdio_writeprotect)
#endif

#define PAGES PAGES_IN_2M
#define TOUCHED_PAGES 96UL

struct traps {
	struct ram *ram;
	int fd;
	/* A UFFDIO_REGISTER_MODE_ */
	uint64_t mode;
	atomic_uint events[PAGES];
};

static bool is_trap(size_t page)
{
	return page % 2;
}

static struct uffdio_range range_of(const struct ram *ram, size_t first, size_t pages)
{
	return (struct uffdio_range){ (uintptr_t)ram_host(ram, first), pages * SIZE_4K };
}

static void protect(const struct traps *traps, size_t page, bool on)
{
	struct uffdio_writeprotect request = { range_of(traps->ram, page, 1), on };

	if (traps->mode == UFFDIO_REGISTER_MODE_WP)
		must_ioctl(traps->fd, UFFDIO_WRITEPROTECT, &request);
	else
		must_ioctl(traps->fd, UFFDIO_RWPROTECT, &request);
}

static void resolve(const struct traps *traps, size_t page)
{
	static const char zeros[SIZE_4K];
	const struct uffdio_range range = range_of(traps->ram, page, 1);
	struct uffdio_copy copy = { .dst = range.start, .src = (uintptr_t)zeros, .len = range.len };
	struct uffdio_continue carry_on = { .range = range };

	if (traps->mode == UFFDIO_REGISTER_MODE_MISSING)
		must_ioctl(traps->fd, UFFDIO_COPY, &copy);
	else if (traps->mode == UFFDIO_REGISTER_MODE_MINOR)
		must_ioctl(traps->fd, UFFDIO_CONTINUE, &carry_on);
	else
		protect(traps, page, false);
}

static void *serve(void *argument)
{
	struct traps *traps = argument;
	struct uffd_msg message;

	while (read(traps->fd, &message, sizeof(message)) == sizeof(message)) {
		const size_t page =
			(message.arg.pagefault.address - (uintptr_t)ram_host(traps->ram, 0)) /
			SIZE_4K;

		traps->events[page]++;
		resolve(traps, page);
	}
	fail("cannot read from userfaultfd: %m");
}

static struct traps *watch(struct ram *ram, uint64_t mode, uint64_t features)
{
	struct traps *traps = must_calloc(1, sizeof(*traps));
	struct uffdio_api api = { .api = UFFD_API, .features = features };
	struct uffdio_register registration = { .range = range_of(ram, 0, PAGES), .mode = mode };
	pthread_t server;

	traps->ram = ram;
	traps->mode = mode;
	traps->fd = must(syscall(SYS_userfaultfd, O_CLOEXEC));
	must_ioctl(traps->fd, UFFDIO_API, &api);
	must_ioctl(traps->fd, UFFDIO_REGISTER, &registration);
	expect_equal(pthread_create(&server, NULL, serve, traps), 0);
	return traps;
}

static void expect_events_below(const struct traps *traps, size_t end)
{
	for (size_t page = 0; page < PAGES; page++)
		if (traps->events[page] != (is_trap(page) && page < end))
			fail("page %zu had %u events", page, traps->events[page]);
}

static void touch_traps(const struct traps *traps)
{
	struct ram *ram = traps->ram;

	guest_reads(ram, 0, TOUCHED_PAGES);
	expect(small_leaves_of(ram) > (int64_t)TOUCHED_PAGES);
	expect_events_below(traps, traps->mode == UFFDIO_REGISTER_MODE_WP ? 0 : TOUCHED_PAGES);
	ram_write(ram, 0, 2 * TOUCHED_PAGES, 1);
	expect_events_below(traps, 2 * TOUCHED_PAGES);
	ram_read(ram, 0, 2 * TOUCHED_PAGES);
}

static void miss_pages(struct ram *ram, int advice)
{
	for (size_t page = 0; page < PAGES; page++) {
		if (!is_trap(page))
			continue;
		must(madvise(ram_host(ram, page), SIZE_4K, advice));
		ram->words[page] = 0;
	}
	touch_traps(watch(ram, UFFDIO_REGISTER_MODE_MISSING, 0));
}

static void protect_pages(const struct traps *traps)
{
	for (size_t page = 0; page < PAGES; page++)
		if (is_trap(page))
			protect(traps, page, true);
	touch_traps(traps);
}

static struct ram *create_cached(const struct test_case *test)
{
	struct ram *ram = ram_create(test, PAGES);

	ram_restore_from_cache(ram, MAP_SHARED);
	return ram;
}

static void missing(const struct test_case *test)
{
	miss_pages(ram_create_resident(test, PAGES), MADV_DONTNEED);
}

static void missing_in_shared_memory(const struct test_case *test)
{
	miss_pages(create_cached(test), MADV_REMOVE);
}

/* The traps are in the page cache too. */
static void minor(const struct test_case *test)
{
	const struct traps *traps =
		watch(create_cached(test), UFFDIO_REGISTER_MODE_MINOR, UFFD_FEATURE_MINOR_SHMEM);

	for (size_t page = 0; page < PAGES; page++)
		if (!is_trap(page))
			resolve(traps, page);
	touch_traps(traps);
}

static void write_protected(const struct test_case *test)
{
	protect_pages(watch(ram_create_resident(test, PAGES), UFFDIO_REGISTER_MODE_WP, 0));
}

/* The traps have no PTEs, only markers. */
static void write_protected_in_shared_memory(const struct test_case *test)
{
	struct ram *ram = create_cached(test);
	const struct traps *traps =
		watch(ram, UFFDIO_REGISTER_MODE_WP, UFFD_FEATURE_WP_HUGETLBFS_SHMEM);

	for (size_t page = 0; page < PAGES; page++)
		if (!is_trap(page))
			expect_equal(*ram_word(ram, page), ram->words[page]);
	protect_pages(traps);
}

/* The traps' PTEs look like NUMA hints. */
static void read_write_protected(const struct test_case *test)
{
	protect_pages(watch(ram_create_resident(test, PAGES), UFFDIO_REGISTER_MODE_RWP,
			    UFFD_FEATURE_RWP));
}

const struct test_case ahead_userfaultfd_cases[] = {
	{ "ahead/userfaultfd/missing", missing, SLAT_ONLY },
	{ "ahead/userfaultfd/missing-shared", missing_in_shared_memory, SMALL, SLAT_ONLY },
	{ "ahead/userfaultfd/minor", minor, SMALL, SLAT_ONLY },
	{ "ahead/userfaultfd/write-protect", write_protected, SLAT_ONLY },
	{ "ahead/userfaultfd/write-protect-shared", write_protected_in_shared_memory, SMALL,
	  FULL_KERNEL, SLAT_ONLY },
	{ "ahead/userfaultfd/read-write-protect", read_write_protected, SINCE_7_3, SLAT_ONLY },
	{},
};
