/* SPDX-License-Identifier: MIT */
/* The smallest embedder: the installed headers, the shared library, and one thread. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>
#include <slat/tree.h>

#define MIB (UINT64_C(1) << 20)
#define HOST_MEMORY (4096 * MIB)

struct vm {
	int allocations;
	int flushes;
	uint64_t dirty_gpa;
};

static void *alloc(void *context, size_t bytes)
{
	((struct vm *)context)->allocations++;
	return aligned_alloc(64, (bytes + 63) / 64 * 64);
}

static void release(void *context, void *memory, size_t bytes)
{
	(void)bytes;
	((struct vm *)context)->allocations--;
	free(memory);
}

/* Every x86 table is one page, so its header can follow it. */
static struct slat_table *find_table(void *context, struct slat_hpa address)
{
	(void)context;
	return (struct slat_table *)(address.value + 4096);
}

static struct slat_table *alloc_table(void *context, size_t bytes, int *node)
{
	uint64_t *entries = aligned_alloc(bytes, 2 * bytes);
	struct slat_table *table;

	*node = SLAT_NO_NODE;
	if (!entries)
		return NULL;
	((struct vm *)context)->allocations++;
	table = find_table(context, SLAT_HPA((uintptr_t)entries));
	table->entries = entries;
	return table;
}

static void free_table(void *context, struct slat_table *table, size_t bytes)
{
	release(context, table->entries, bytes);
}

static void flush(void *caller, const struct slat_flush *stale)
{
	(void)stale;
	((struct vm *)caller)->flushes++;
}

static void report(void *caller, const struct slat_report *state)
{
	if (state->dirty)
		((struct vm *)caller)->dirty_gpa =
			state->start.value + state->leaf_bytes * __builtin_ctzll(state->dirty);
}

static unsigned int level_at(const struct slat_tree *tree, uint64_t gpa)
{
	struct slat_translation translation;

	assert_int_equal(slat_lookup(tree, SLAT_GPA(gpa), &translation), SLAT_OK);
	assert_int_equal(translation.hpa.value, HOST_MEMORY + gpa);
	return translation.level;
}

static void log_one_write(struct vm *vm, struct slat_tree *tree, struct slat_worker *worker)
{
	const struct slat_range memory = SLAT_RANGE(0, 8 * MIB);
	struct slat_mapping mapping = { memory, { HOST_MEMORY }, SLAT_RWX, SLAT_MEMORY_NORMAL };
	struct slat_fault fault = {
		.gpa = { 3 * MIB },
		.hpa = { HOST_MEMORY + 3 * MIB },
		.access = SLAT_WRITE,
		.permissions = SLAT_RWX,
		.flags = SLAT_FAULT_LOGGED,
	};

	assert_int_equal(slat_map(worker, &mapping, 0), SLAT_OK);
	assert_int_equal(slat_clear_dirty(worker, memory, 0), SLAT_OK);
	assert_int_equal(slat_write_protect(worker, memory, 0, 0), SLAT_OK);
	assert_int_equal(slat_fault(worker, &fault), SLAT_OK);
	assert_int_equal(level_at(tree, 2 * MIB), 0);
	assert_int_equal(slat_clear_dirty(worker, memory, 0), SLAT_OK);
	assert_int_equal(vm->dirty_gpa, 3 * MIB);
	assert_int_equal(slat_merge(worker, memory, NULL, 0), SLAT_OK);
	assert_int_equal(level_at(tree, 2 * MIB), 1);
	assert_int_equal(vm->flushes, 4);
}

static void run_guest(const struct slat_format *format)
{
	struct vm vm = { 0 };
	const struct slat_host host = {
		.size = sizeof(host),
		.context = &vm,
		.alloc = alloc,
		.free = release,
		.alloc_table = alloc_table,
		.free_table = free_table,
		.find_table = find_table,
		.flush = flush,
		.report = report,
	};
	struct slat_tree_config config = { .size = sizeof(config),
					   .format = format,
					   .host = &host };
	struct slat_worker_config worker_config = { .size = sizeof(worker_config), .caller = &vm };
	struct slat_worker *worker;
	struct slat_tree *tree;

	assert_int_equal(slat_tree_create(&config, &tree), SLAT_OK);
	assert_int_equal(
		slat_cache_create(&host, slat_format_table_bytes(format), &worker_config.cache),
		SLAT_OK);
	assert_int_equal(slat_cache_fill(worker_config.cache, slat_format_levels(format)), SLAT_OK);
	assert_int_equal(slat_worker_create(tree, &worker_config, &worker), SLAT_OK);

	log_one_write(&vm, tree, worker);

	slat_retire(worker);
	assert_int_equal(slat_teardown(worker, 0), SLAT_OK);
	slat_worker_destroy(worker);
	slat_cache_destroy(worker_config.cache);
	assert_int_equal(slat_tree_destroy(tree), SLAT_OK);
	assert_int_equal(vm.allocations, 0);
}

static void guest_is_mapped_logged_merged_and_freed(void **state)
{
	struct slat_format_storage storage;
	const struct slat_format *format;

	(void)state;
	for (int kind = SLAT_FORMAT_EPT; kind <= SLAT_FORMAT_NPT; kind++) {
		for (unsigned int bits = 48; bits <= 57; bits += 9) {
			assert_int_equal(
				slat_format_make(&SLAT_FORMAT_CONFIG((enum slat_format_kind)kind,
								     .guest_bits = bits),
						 &storage, &format),
				SLAT_OK);
			run_guest(format);
		}
	}
}

static void table_header_fills_one_cache_line(void **state)
{
	(void)state;
	assert_int_equal(sizeof(struct slat_table), 64);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(guest_is_mapped_logged_merged_and_freed),
		cmocka_unit_test(table_header_fills_one_cache_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) ? EXIT_FAILURE : EXIT_SUCCESS;
}
