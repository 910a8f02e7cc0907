/* SPDX-License-Identifier: MIT */
/* A disk that fails, and memory that runs out. */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "failing_calls.h"
#include "swapped_guest.h"

/* Few enough for one batch of evictions, whatever their size. */
#define PAGES 4U

static const struct slat_reclaim_vm_config plain;
static struct swapped_guest guest;

static const struct fault healthy = { .bytes_left = SIZE_MAX };

static void start(void)
{
	start_swap(0, SLAT_SWAP_CACHED);
	start_swapped_guest(&guest, PAGES, span(0), plain);
	write_pages(&guest, 1);
}

static void stop(uint64_t version)
{
	writes = reads = healthy;
	check_pages(&guest, version);
	assert_ok(slat_swap_trim(swap, 0));
	check_pages(&guest, version);
	stop_swapped_guest(&guest);
	stop_swap();
}

static void expect_failed_trim(enum slat_result result, int cause)
{
	struct slat_reclaim_stats stats = { .size = sizeof(stats) };

	assert_result(slat_swap_trim(swap, 0), result);
	assert_int_equal(errno, cause);
	assert_int_equal(vm_stats(slat_posix_vm(guest.posix)).counts.leaves[0], PAGES);
	assert_int_equal(bytes_in_core(&guest), PAGES * span(0));
	assert_ok(slat_swap_vm_stats(guest.posix, &stats));
	assert_int_equal(stats.resident_bytes, PAGES * span(0));
	check_pages(&guest, 1);
}

static void a_failed_or_short_write_leaves_the_pages_mapped(void)
{
	start();
	writes = (struct fault){ .error = EIO };
	expect_failed_trim(SLAT_SWAP_WRITE_FAILED, EIO);
	writes = (struct fault){ .bytes_left = span(0) + 100, .error = ENOSPC };
	expect_failed_trim(SLAT_SWAP_FULL, ENOSPC);
	writes = (struct fault){ .bytes_left = PAGES * span(0) - 1, .error = EDQUOT };
	expect_failed_trim(SLAT_SWAP_FULL, EDQUOT);
	writes = (struct fault){ .bytes_left = 100 };
	expect_failed_trim(SLAT_SWAP_WRITE_FAILED, EIO);
	assert_int_equal(swap_stats().failed_writes, 4);
	assert_int_equal(swap_stats().evicted_bytes, 0);
	stop(1);
}

/* Here it is the kernel that cuts the write short. */
static void a_file_that_cannot_grow_is_a_full_disk(void)
{
	struct rlimit old, low;

	start();
	assert_int_equal(getrlimit(RLIMIT_FSIZE, &old), 0);
	low = (struct rlimit){ span(0) + 100, old.rlim_max };
	signal(SIGXFSZ, SIG_IGN);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &low), 0);
	expect_failed_trim(SLAT_SWAP_FULL, EFBIG);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &old), 0);
	stop(1);
}

static void a_fault_that_cannot_make_room_says_why(void)
{
	start();
	assert_ok(slat_swap_trim(swap, 0));
	assert_ok(slat_swap_set_limit(swap, span(0)));
	assert_ok(try_check_page(&guest, 0, 1));
	writes = (struct fault){ .error = ENOSPC };
	assert_result(try_write_page(&guest, 1, 2), SLAT_SWAP_FULL);
	assert_int_equal(errno, ENOSPC);
	assert_ok(try_check_page(&guest, 0, 1));
	stop(1);
}

static void interrupted_and_partial_transfers_go_on(void)
{
	start();
	writes.piece = reads.piece = 1000;
	assert_ok(slat_swap_trim(swap, 0));
	check_pages(&guest, 1);
	stop(1);
}

static void write_again(void)
{
	write_pages(&guest, 2);
}

static void write_again_and_break_the_disk(void)
{
	write_again();
	writes = (struct fault){ .bytes_left = 100, .error = EIO };
}

static void a_write_during_eviction_is_not_lost(void)
{
	start();
	after_write = write_again;
	assert_ok(slat_swap_trim(swap, 0));
	assert_int_equal(bytes_in_core(&guest), 0);
	stop(2);

	start();
	after_write = write_again_and_break_the_disk;
	assert_result(slat_swap_trim(swap, 0), SLAT_SWAP_WRITE_FAILED);
	assert_int_equal(errno, EIO);
	stop(2);
}

static void pin_the_last_page(void)
{
	assert_ok(slat_swap_pin(guest.posix, guest.ram + (PAGES - 1) * span(0), 1));
}

/* The first pin parts the victims, so that the second comes while the others are being written. */
static void a_victim_that_the_host_pins_in_time_stays(void)
{
	start();
	assert_ok(slat_swap_pin(guest.posix, guest.ram + span(0), 1));
	after_write = pin_the_last_page;
	assert_result(slat_swap_trim(swap, 0), SLAT_NO_MEMORY);
	assert_int_equal(bytes_in_core(&guest), 2 * span(0));
	assert_int_equal(*(uint64_t *)(guest.ram + (PAGES - 1) * span(0)),
			 (PAGES - 1) * span(0) + 1);
	assert_ok(slat_swap_unpin(guest.posix, guest.ram + span(0), 1));
	assert_ok(slat_swap_unpin(guest.posix, guest.ram + (PAGES - 1) * span(0), 1));
	stop(1);
}

static void expect_failed_read(size_t page, int cause)
{
	assert_result(try_check_page(&guest, page, 1), SLAT_SWAP_READ_FAILED);
	assert_int_equal(errno, cause);
	assert_result(slat_swap_pin(guest.posix, guest.ram + page * span(0), 1),
		      SLAT_SWAP_READ_FAILED);
	assert_int_equal(swap_stats().resident_bytes, 0);
	assert_int_equal(bytes_in_core(&guest), 0);
}

static void a_failed_read_is_an_error_and_can_be_tried_again(void)
{
	start();
	assert_ok(slat_swap_trim(swap, 0));
	reads = (struct fault){ .bytes_left = 100, .error = ENXIO };
	expect_failed_read(0, ENXIO);
	reads = (struct fault){ .bytes_left = span(0) - 1 };
	expect_failed_read(1, EIO);
	assert_int_equal(swap_stats().failed_reads, 4);
	stop(1);
}

static void a_damaged_file_never_reads_as_zeros(void)
{
	start();
	assert_ok(slat_swap_trim(swap, 0));
	assert_int_equal(pwrite(swap_file, "x", 1, 100), 1);
	expect_failed_read(0, EBADMSG);
	assert_int_equal(ftruncate(swap_file, (off_t)span(0)), 0);
	expect_failed_read(1, EIO);
	assert_int_equal(ftruncate(swap_file, (off_t)(PAGES * span(0))), 0);
	expect_failed_read(1, EBADMSG);
	stop_swapped_guest(&guest);
	stop_swap();
}

/* Each call fails at every one of its allocations in turn. ASan finds what that leaks. */
#define UNTIL_MEMORY_LASTS(call)                                                                   \
	for (size_t allowed = 0;; allowed++) {                                                     \
		enum slat_result result;                                                           \
		memaligns_left = allowed;                                                          \
		result = (call);                                                                   \
		memaligns_left = SIZE_MAX;                                                         \
		if (result == SLAT_OK && allowed)                                                  \
			break;                                                                     \
		assert_result(result, SLAT_NO_MEMORY);                                             \
	}

static void failed_allocations_leave_nothing_behind(void)
{
	const struct slat_swap_config config = { sizeof(config), ".", span(0), 0 };
	struct slat_posix *posix = create_posix(0);
	void *memory;

	UNTIL_MEMORY_LASTS(slat_swap_create(&config, &swap))
	UNTIL_MEMORY_LASTS(slat_swap_join(swap, posix, NULL))
	UNTIL_MEMORY_LASTS(slat_swap_map(posix, span(0), &memory))
	assert_ok(slat_swap_unmap(posix, memory));
	assert_ok(slat_swap_leave(posix));
	assert_ok(slat_posix_destroy(posix));
	stop_swap();

	start();
	memaligns_left = 0;
	assert_ok(slat_swap_trim(swap, 0));
	check_pages(&guest, 1);
	memaligns_left = SIZE_MAX;
	stop(1);
}

const struct host_test swap_failures[] = {
	ON_EACH_FORMAT(a_failed_or_short_write_leaves_the_pages_mapped),
	ONCE(a_file_that_cannot_grow_is_a_full_disk),
	ON_EACH_FORMAT(a_fault_that_cannot_make_room_says_why),
	ONCE(interrupted_and_partial_transfers_go_on),
	ON_EACH_FORMAT(a_write_during_eviction_is_not_lost),
	ON_EACH_FORMAT(a_victim_that_the_host_pins_in_time_stays),
	ON_EACH_FORMAT(a_failed_read_is_an_error_and_can_be_tried_again),
	ONCE(a_damaged_file_never_reads_as_zeros),
	ONCE(failed_allocations_leave_nothing_behind),
	END_OF_TESTS,
};
