/* SPDX-License-Identifier: MIT */
/* The POSIX host's heap of tables. */
#include "../../hosts/posix/tables.h"
#include "hosts.h"

static void tables_of_several_sizes_are_aligned_found_and_given_back(void)
{
	static const size_t sizes[] = { 4096, 65536 };
	static struct slat_table *tables[1010];
	struct slat_table_heap heap = { .mutex = PTHREAD_MUTEX_INITIALIZER };

	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		size_t bytes = sizes[i < 2];

		tables[i] = slat_table_heap_take(&heap, bytes, (struct slat_table_home){ 0 });
		assert_int_equal((uintptr_t)tables[i]->entries % bytes, 0);
		memset(tables[i]->entries, 0xff, bytes);
		tables[i]->entries[0] = i;
	}
	/* 2 MiB holds 504 small tables with their headers. */
	assert_int_equal(heap.chunks, 3);

	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		assert_int_equal(tables[i]->entries[0], i);
		assert_ptr_equal(
			slat_table_heap_find(NULL, SLAT_HPA((uintptr_t)tables[i]->entries)),
			tables[i]);
		slat_table_heap_give(&heap, tables[i]);
	}
	assert_int_equal(heap.chunks, COUNT_OF(sizes));
	slat_table_heap_release(&heap);
	assert_int_equal(heap.chunks, 0);
}

const struct host_test table_tests[] = {
	ONCE(tables_of_several_sizes_are_aligned_found_and_given_back),
	END_OF_TESTS,
};
