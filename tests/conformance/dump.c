/* SPDX-License-Identifier: MIT */
/* slat_tree_dump() */
#include <stdio.h>
#include <string.h>

#include "format/format.h"
#include "suite.h"

#define TEXT_BYTES 4096U

static char wanted[TEXT_BYTES];

static void append_line(void *text, const char *line)
{
	size_t length = strlen(text);

	snprintf((char *)text + length, TEXT_BYTES - length, "%s\n", line);
}

static void want_line(unsigned int level, uint64_t gpa, uint64_t bytes, const char *what,
		      uint64_t address, const char *rest)
{
	char line[256];

	snprintf(line, sizeof(line), "%*s0x%" PRIx64 "-0x%" PRIx64 " %s 0x%" PRIx64 "%s",
		 2 * (int)(arch->levels - 1 - level), "", gpa, gpa + bytes - 1, what, address,
		 rest);
	append_line(wanted, line);
}

/* The entries on the way to @gpa that point at tables. The last one gets @note. */
static void want_tables(uint64_t gpa, const char *note)
{
	const struct frame *frame = machine.root;

	for (unsigned int level = frame->level; level; level--) {
		uint64_t table = arch->decode(frame->entries[index_at(gpa, level)], level).address;

		want_line(level, block_start(gpa, level), span(level), "table at", table,
			  level == 1 ? note : "");
		frame = frame_at(table);
	}
}

static void want_leaves_at(unsigned int level, uint64_t gpa, uint64_t hpa, unsigned int count,
			   const char *state)
{
	const unsigned int shift = arch->shift[level];
	char rest[128];

	snprintf(rest, sizeof(rest), " %u x %u%c %s", count, 1U << shift % 10, " KMG"[shift / 10],
		 state);
	want_line(level, gpa, count * span(level), "->", hpa, rest);
}

static void want_leaves(unsigned int level, uint64_t gpa, unsigned int count, const char *state)
{
	want_leaves_at(level, gpa, backing(gpa), count, state);
}

static void expect_dump(void)
{
	char text[TEXT_BYTES] = "";

	enter(MODE_LOCKLESS);
	slat_tree_dump(machine.tree, append_line, text);
	leave();
	assert_string_equal(text, wanted);
}

static void dump_joins_leaves_that_are_in_order_and_alike(void)
{
	struct slat_mapping device = mapping_for(BASE + 6 * PAGE, PAGE, SLAT_READ);
	struct slat_mapping uncached = mapping_for(BASE + GIANT, GIANT, SLAT_RX);

	wanted[0] = '\0';
	expect_dump();

	device.type = SLAT_MEMORY_DEVICE;
	uncached.type = SLAT_MEMORY_NON_CACHEABLE;
	map(BASE, 3 * PAGE, SLAT_READ);
	map(BASE + 4 * PAGE, 2 * PAGE, SLAT_READ);
	map_as(device);
	map(BASE + HUGE, 2 * HUGE, SLAT_RW);
	map_as(uncached);
	age(BASE + 5 * PAGE, PAGE, 0);
	touch(BASE + HUGE, SLAT_WRITE);
	touch(BASE + 2 * HUGE, SLAT_WRITE);
	write_protect(BASE + HUGE, 2 * HUGE);

	want_tables(BASE, "");
	want_leaves(0, BASE, 3, "r-- normal accessed");
	want_leaves(0, BASE + 4 * PAGE, 1, "r-- normal accessed");
	want_leaves(0, BASE + 5 * PAGE, 1,
		    arch->accessed_bit ? "r-- normal" : "--- granted r-- normal");
	want_leaves(0, BASE + 6 * PAGE, 1, "r-- device accessed");
	want_leaves(1, BASE + HUGE, 2, "r-- granted rw- normal accessed dirty");
	want_leaves(2, BASE + GIANT, 1, "r-x non-cacheable accessed");
	expect_dump();
}

static void dump_parts_neighbours_whose_host_pages_are_not(void)
{
	struct slat_mapping elsewhere = mapping_for(BASE + PAGE, PAGE, SLAT_READ);

	elsewhere.hpa.value += GIANT;
	map(BASE, PAGE, SLAT_READ);
	map_as(elsewhere);

	wanted[0] = '\0';
	want_tables(BASE, "");
	want_leaves(0, BASE, 1, "r-- normal accessed");
	want_leaves_at(0, BASE + PAGE, elsewhere.hpa.value, 1, "r-- normal accessed");
	expect_dump();
}

static void dump_marks_a_table_made_for_a_fetch(void)
{
	struct slat_fault fetch = fault_for(BASE, SLAT_EXECUTE, 1);

	machine_restart((struct machine_options){ .tree_flags = SLAT_TREE_NX_HUGE_PAGES });
	fetch.permissions = SLAT_RX;
	assert_ok(handle_fault(fetch));

	wanted[0] = '\0';
	want_tables(BASE, ", made for a fetch");
	want_leaves(0, BASE, entries_at(0), "r-x normal accessed");
	expect_dump();
}

static bool has_giant_leaves_and_types(void)
{
	return has_giant_leaves() && has_memory_types();
}

static void dump_shows_a_frozen_entry_and_a_marker_as_they_are(void)
{
	const uint64_t frozen = arch_format()->frozen;
	const uint64_t marker = machine.empty ^ arch_format()->may_write;
	uint64_t *entries;

	map(BASE, PAGE, SLAT_READ);
	entries = table_at(BASE, 0)->entries;
	entries[1] = frozen;
	entries[2] = marker;

	wanted[0] = '\0';
	want_tables(BASE, "");
	want_leaves(0, BASE, 1, "r-- normal accessed");
	want_line(0, BASE + PAGE, PAGE, "frozen", frozen, "");
	want_line(0, BASE + 2 * PAGE, PAGE, "absent", marker, "");
	expect_dump();
	entries[1] = entries[2] = machine.empty;
}

const struct test dump_tests[] = {
	TEST_IF(dump_joins_leaves_that_are_in_order_and_alike, has_giant_leaves_and_types),
	TEST(dump_parts_neighbours_whose_host_pages_are_not),
	TEST(dump_marks_a_table_made_for_a_fetch),
	TEST(dump_shows_a_frozen_entry_and_a_marker_as_they_are),
	END_OF_TESTS,
};
