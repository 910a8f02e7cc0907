// SPDX-License-Identifier: MIT
/*
 * Usage: idle-log GIB manual|plain
 *
 * Prints the least time, in microseconds, that it takes to fetch and clear the dirty log of an
 * idle guest whose memory is all mapped in small pages.
 */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/bitmap.h"
#include "harness/dirty_log.h"
#include "harness/vcpu.h"
#include "support/ram.h"
#include "support/routines.h"

#define ALIAS_BYTES (32 * SIZE_2M)
#define MAX_GIB ((VM_ADDRESS_SPACE - RAM_GPA) / SIZE_1G)
#define UNTIMED_ROUNDS 3
#define TIMED_ROUNDS 15

/* The support library needs it to link. */
struct test_options options;

/* The same few hugetlb pages again and again, since the lab has far less memory than the guest. */
static void *map_aliases(size_t size)
{
	int fd = must(memfd_create("aliases", MFD_HUGETLB));
	void *memory = mmap(NULL, size, PROT_NONE, MAP_SHARED | MAP_NORESERVE, fd, 0);

	expect(memory != MAP_FAILED);
	must(ftruncate(fd, ALIAS_BYTES));
	for (size_t offset = 0; offset < size; offset += ALIAS_BYTES)
		if (mmap(memory + offset, ALIAS_BYTES, PROT_READ | PROT_WRITE,
			 MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED)
			fail("cannot map %lu MiB of hugetlb pages: %m", ALIAS_BYTES >> 20);
	close(fd);
	return memory;
}

/* Splitting huge leaves as the log starts is far quicker than a fault for each small page. */
static struct slot *add_logged_slot(struct vm *vm, size_t pages)
{
	struct slot *slot = slot_add(vm, RAM_GPA, map_aliases(pages * SIZE_4K), pages, 0);

	vcpu_call(vm->vcpus, guest_write_spaced, RAM_GPA, pages, 1, PAGES_IN_2M);
	expect_leaves(vm, 0, pages / PAGES_IN_2M, 0);
	log_start(slot);
	expect_leaves(vm, pages, 0, 0);
	return slot;
}

static size_t count_dirty(const struct slot *slot, const uint64_t *dirty)
{
	size_t count = 0;

	for (size_t word = 0; word < slot->pages / 64; word++)
		if (dirty[word])
			count += (size_t)__builtin_popcountl(dirty[word]);
	return count;
}

static double time_idle_round(struct slot *slot, uint64_t *dirty)
{
	double start = seconds_now(), seconds;

	log_take(slot, dirty);
	seconds = seconds_now() - start;
	expect_equal(count_dirty(slot, dirty), 0);
	return seconds;
}

/* A log that had stopped looking would be quick too. */
static void expect_a_write_to_be_logged(struct slot *slot, uint64_t *dirty)
{
	size_t page = slot->pages / 3;

	vcpu_call(slot->vm->vcpus, guest_store, slot->gpa + page * SIZE_4K, 1);
	log_take(slot, dirty);
	expect(bitmap_test(dirty, page));
	expect_equal(count_dirty(slot, dirty), 1);
}

int main(int argc, char **argv)
{
	double least = INFINITY;
	struct slot *slot;
	uint64_t *dirty;
	struct vm *vm;
	size_t gib;
	char *end;

	if (argc != 3 || (strcmp(argv[2], "manual") != 0 && strcmp(argv[2], "plain") != 0))
		refuse("usage: idle-log GIB manual|plain");
	gib = strtoul(argv[1], &end, 10);
	if (*end || !gib || gib > MAX_GIB)
		refuse("the guest takes 1 to %lu GiB, not '%s'", MAX_GIB, argv[1]);

	vm = vm_create(1, strcmp(argv[2], "manual") ? LOG_BITMAP : LOG_MANUAL);
	slot = add_logged_slot(vm, gib * PAGES_IN_1G);
	dirty = bitmap_create(slot->pages);
	for (int round = 0; round < UNTIMED_ROUNDS + TIMED_ROUNDS; round++) {
		double seconds = time_idle_round(slot, dirty);

		if (round >= UNTIMED_ROUNDS && seconds < least)
			least = seconds;
	}
	expect_leaves(vm, slot->pages, 0, 0);
	expect_a_write_to_be_logged(slot, dirty);
	printf("%.0f\n", least * 1e6);
	free(dirty);
	finish();
}
