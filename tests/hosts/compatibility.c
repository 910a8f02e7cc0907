/* SPDX-License-Identifier: MIT */
/* Programs and libraries of other versions: every call that takes a struct with a size. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <slat/block.h>
#include <slat/softmmu.h>
#include <slat/swap.h>

#include "../hardware/check.h"

#define PAGE 4096U
/* What a newer program's struct has beyond ours. */
#define MORE 16U
#define UNTOUCHED 0xa5

static unsigned int running_version = SLAT_VERSION_NUMBER;
static struct slat_format_storage storage;
static const struct slat_format *format;
static struct slat_posix *posix;
static struct slat_vcpu *vcpu;
static struct slat_agent *agent;
static struct slat_swap *swap;
static struct slat_reclaim *reclaim;
static struct slat_reclaim_vm *member;
static struct slat_tree *tree;
static struct slat_block *block;
static unsigned char *guard_page;

/* Takes the place of the library's, for the hosts. */
unsigned int slat_version(void)
{
	return running_version;
}

/* A host that is good for making things and destroying them. */

static void *alloc(void *context, size_t bytes)
{
	(void)context;
	return aligned_alloc(64, (bytes + 63) / 64 * 64);
}

static void release(void *context, void *memory, size_t bytes)
{
	(void)context, (void)bytes;
	free(memory);
}

static struct slat_table *find_table(void *context, struct slat_hpa address)
{
	(void)context;
	return (struct slat_table *)(address.value + PAGE);
}

static struct slat_table *alloc_table(void *context, size_t bytes, int *node)
{
	uint64_t *entries = aligned_alloc(bytes, 2 * bytes);
	struct slat_table *table = find_table(context, SLAT_HPA((uintptr_t)entries));

	(void)node;
	table->entries = entries;
	return table;
}

static void free_table(void *context, struct slat_table *table, size_t bytes)
{
	release(context, table->entries, bytes);
}

static void expire(void *context, struct slat_table *batch)
{
	(void)context;
	slat_tables_expired(batch);
}

static void flush(void *caller, const struct slat_flush *stale)
{
	(void)caller, (void)stale;
}

static void change_mode(void *caller, enum slat_mode mode)
{
	(void)caller, (void)mode;
}

static void wait_for_nobody(void *caller)
{
	(void)caller;
}

static enum slat_result find_page(void *caller, struct slat_hva address, unsigned int flags,
				  struct slat_host_page *page)
{
	(void)caller, (void)address, (void)flags, (void)page;
	return SLAT_NO_HOST_PAGE;
}

static void flush_for_block(void *context, size_t cpu, const struct slat_flush *stale)
{
	(void)context, (void)cpu, (void)stale;
}

static enum slat_result find_for_block(void *context, size_t cpu, struct slat_hva address,
				       unsigned int flags, struct slat_host_page *page)
{
	(void)cpu;
	return find_page(context, address, flags, page);
}

static const struct slat_host host = {
	.size = sizeof(host),
	.alloc = alloc,
	.free = release,
	.alloc_table = alloc_table,
	.free_table = free_table,
	.find_table = find_table,
	.after_grace_period = expire,
	.flush = flush,
	.enter = change_mode,
	.leave = change_mode,
	.wait_for_grace_period = wait_for_nobody,
	.find_page = find_page,
};
static struct slat_tree_config tree_config = { .size = sizeof(tree_config), .host = &host };
static struct slat_block_config block_config = { .size = sizeof(block_config),
						 .flush = flush_for_block,
						 .find_page = find_for_block };
static const struct slat_reclaim_config reclaim_config = { .size = sizeof(reclaim_config),
							   .alloc = alloc,
							   .free = release };

/* Defines a call on @sized. The last argument checks or undoes its success. */
#define CALL(name, made_declaration, call, ...)                                                    \
	static enum slat_result name(void *sized)                                                  \
	{                                                                                          \
		made_declaration;                                                                  \
		enum slat_result result = (call);                                                  \
                                                                                                   \
		if (result == SLAT_OK) {                                                           \
			__VA_ARGS__;                                                               \
		}                                                                                  \
		return result;                                                                     \
	}
#define ON_HOST(sized) (&(struct slat_tree_config){ sizeof(tree_config), format, (sized), 0, 0 })

static _Alignas(PAGE) unsigned char block_memory[2][1 << 18];
static const struct slat_range one_page = { .bytes = PAGE };

CALL(make_format, const struct slat_format *made,
     slat_format_make(sized, &(struct slat_format_storage){ 0 }, &made),
     assert_int_equal(slat_format_levels(made), 4))
CALL(make_cache, struct slat_cache *made, slat_cache_create(sized, PAGE, &made),
     slat_cache_destroy(made))
CALL(make_shrinker, struct slat_shrinker *made, slat_shrinker_create(sized, &made),
     assert_ok(slat_shrinker_destroy(made)))
CALL(make_tree, struct slat_tree *made, slat_tree_create(sized, &made),
     assert_ok(slat_tree_destroy(made)))
CALL(make_tree_on_host, struct slat_tree *made, slat_tree_create(ON_HOST(sized), &made),
     assert_ok(slat_tree_destroy(made)))
CALL(make_worker, struct slat_worker *made, slat_worker_create(tree, sized, &made),
     slat_worker_destroy(made))
CALL(make_vm, struct slat_vm *made, slat_vm_create(sized, &made),
     assert_ok(slat_vm_destroy(made, NULL)))
CALL(make_vm_on_host, struct slat_vm *made, slat_vm_create(ON_HOST(sized), &made),
     assert_ok(slat_vm_destroy(made, NULL)))
CALL(make_agent, struct slat_agent *made, slat_agent_create(slat_posix_vm(posix), sized, &made),
     slat_agent_destroy(made))
CALL(add_slot, struct slat_slot *made, slat_slot_add(agent, sized, &made),
     assert_ok(slat_slot_delete(agent, made)))
CALL(make_reclaim, struct slat_reclaim *made, slat_reclaim_create(sized, &made),
     assert_ok(slat_reclaim_destroy(made)))
CALL(add_vm, struct slat_reclaim_vm *made, slat_reclaim_add_vm(reclaim, agent, sized, &made),
     assert_ok(slat_reclaim_remove_vm(made)))
CALL(add_area, struct slat_area *made, slat_reclaim_add_area(member, sized, &made),
     assert_ok(slat_reclaim_remove_area(made)))
CALL(make_posix, struct slat_posix *made, slat_posix_create(sized, &made),
     assert_ok(slat_posix_destroy(made)))
CALL(make_vcpu, struct slat_vcpu *made, slat_vcpu_create(posix, sized, &made),
     slat_vcpu_destroy(made))
CALL(make_swap, struct slat_swap *made, slat_swap_create(sized, &made),
     assert_ok(slat_swap_destroy(made)))
CALL(join_swap, struct slat_posix *joiner = posix, slat_swap_join(swap, joiner, sized),
     assert_ok(slat_swap_leave(joiner)))
CALL(plan_block, struct slat_block_config *planned = sized, slat_block_plan(planned, &one_page, 1),
     assert_int_equal(planned->tables, block_config.tables))
CALL(measure_block, size_t sizes[2], slat_block_measure(sized, &sizes[0], &sizes[1]),
     assert_int_equal(sizes[1], PAGE))
CALL(make_block, struct slat_block *made,
     slat_block_create(sized, block_memory[1], sizeof(block_memory[1]), SLAT_HPA(0), &made),
     assert_ok(slat_block_destroy(made)))

/* A struct of @size that ends where memory does, so that going past it crashes. */
static unsigned char *at_the_edge(size_t size, int filling)
{
	unsigned char *sized = memset(guard_page - size, filling, size);

	return memcpy(sized, &size, sizeof(size));
}

/* A size of 0, one that cuts a field, and one that was never set. */
static void expect_wrong_sizes_refused(enum slat_result (*call)(void *), size_t size)
{
	const size_t wrong[] = { 0, size - 4, (size_t)1 << 40 };

	for (size_t i = 0; i < COUNT_OF(wrong); i++)
		assert_result(call(memcpy(at_the_edge(size, 0), &wrong[i], sizeof(size_t))),
			      SLAT_BAD_STRUCT_SIZE);
}

static unsigned char *config_of_size(const void *config, size_t own_size, size_t size)
{
	unsigned char *sized = at_the_edge(size, 0);

	memcpy(sized + sizeof(size), (const size_t *)config + 1,
	       (size < own_size ? size : own_size) - sizeof(size));
	return sized;
}

/* From @least bytes on, the struct has all the fields that the call cannot do without. */
static void try_config(enum slat_result (*call)(void *), const void *config, size_t own_size,
		       size_t least)
{
	unsigned char *newer;

	for (size_t size = sizeof(size); size <= own_size + MORE; size += sizeof(size))
		assert_int_equal(call(config_of_size(config, own_size, size)) == SLAT_OK,
				 size >= least);

	newer = config_of_size(config, own_size, own_size + MORE);
	newer[own_size + MORE - 1] = 1;
	assert_result(call(newer), SLAT_BAD_STRUCT_SIZE);
	expect_wrong_sizes_refused(call, own_size);
}

#define TRY(call, config, last_needed)                                                             \
	try_config(call, &(config), sizeof(config),                                                \
		   offsetof(__typeof__(config), last_needed) + sizeof(uint64_t))
#define EMPTY(name) ((struct name){ 0 })

static void configurations_may_be_older_or_newer(void **state)
{
	const struct slat_slot_config slot = { .range = one_page };
	const struct slat_area_config area = { .bytes = PAGE };

	(void)state;
	TRY(make_format, SLAT_FORMAT_CONFIG(SLAT_FORMAT_EPT), kind);
	TRY(make_cache, host, free_table);
	TRY(make_shrinker, host, free_table);
	TRY(make_tree, tree_config, host);
	TRY(make_tree_on_host, host, flush);
	TRY(make_worker, EMPTY(slat_worker_config), size);
	TRY(make_vm, tree_config, host);
	TRY(make_vm_on_host, host, find_page);
	TRY(make_agent, EMPTY(slat_agent_config), size);
	TRY(add_slot, slot, range.bytes);
	TRY(make_reclaim, reclaim_config, free);
	TRY(add_vm, EMPTY(slat_reclaim_vm_config), size);
	TRY(add_area, area, bytes);
	TRY(make_posix, EMPTY(slat_posix_config), size);
	TRY(make_vcpu, EMPTY(slat_vcpu_config), size);
	TRY(make_swap, EMPTY(slat_swap_config), size);
	TRY(join_swap, EMPTY(slat_reclaim_vm_config), size);
	TRY(plan_block, block_config, heap_bytes);
	TRY(measure_block, block_config, format);
	TRY(make_block, block_config, find_page);
}

#define STATS(name, call)                                                                          \
	static enum slat_result name(void *sized)                                                  \
	{                                                                                          \
		return call;                                                                       \
	}
STATS(of_vm, slat_vm_stats(slat_posix_vm(posix), sized))
STATS(of_reclaim, slat_reclaim_stats(member, sized))
STATS(of_vcpu, slat_vcpu_stats(vcpu, sized))
STATS(of_swap, slat_swap_stats(swap, sized))
STATS(of_swapped_vm, slat_swap_vm_stats(posix, sized))
STATS(of_block, slat_block_stats(block, sized))

static void try_stats(enum slat_result (*call)(void *), size_t own_size)
{
	size_t whole[128] = { own_size };

	assert_ok(call(whole));
	for (size_t size = sizeof(size); size <= own_size + MORE; size += sizeof(size)) {
		unsigned char *stats = at_the_edge(size, UNTOUCHED);

		whole[0] = size < own_size ? size : own_size;
		assert_ok(call(stats));
		assert_memory_equal(stats, whole, whole[0]);
		for (size_t i = whole[0]; i < size; i++)
			assert_int_equal(stats[i], UNTOUCHED);
	}
	expect_wrong_sizes_refused(call, own_size);
}

static void statistics_may_be_older_or_newer(void **state)
{
	(void)state;
	assert_ok(slat_swap_join(swap, posix, NULL));
	try_stats(of_vm, sizeof(struct slat_vm_stats));
	try_stats(of_reclaim, sizeof(struct slat_reclaim_stats));
	try_stats(of_vcpu, sizeof(struct slat_vcpu_stats));
	try_stats(of_swap, sizeof(struct slat_swap_stats));
	try_stats(of_swapped_vm, sizeof(struct slat_reclaim_stats));
	try_stats(of_block, sizeof(struct slat_block_stats));
	assert_ok(slat_swap_leave(posix));
}

static void hosts_refuse_an_engine_of_another_version(void **state)
{
	struct slat_posix_config config = { .size = sizeof(config) };

	(void)state;
	running_version++;
	assert_result(make_posix(&config), SLAT_BAD_VERSION);
	assert_result(plan_block(&block_config), SLAT_BAD_VERSION);
	assert_result(make_block(&block_config), SLAT_BAD_VERSION);
	running_version--;
}

static int set_up(void **state)
{
	const size_t page = (size_t)getpagesize();
	unsigned char *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	/* A size alone stands for any configuration that has defaults for all. */
	const union {
		size_t size;
		unsigned char room[256];
	} only_size = { sizeof(size_t) };
	const void *defaults = &only_size;

	(void)state;
	assert_ptr_not_equal(pages, MAP_FAILED);
	guard_page = pages + page;
	assert_int_equal(mprotect(guard_page, page, PROT_NONE), 0);

	assert_ok(slat_format_make(&SLAT_FORMAT_CONFIG(SLAT_FORMAT_EPT), &storage, &format));
	tree_config.format = block_config.format = format;
	assert_ok(slat_tree_create(&tree_config, &tree));
	assert_ok(slat_posix_create(defaults, &posix));
	assert_ok(slat_vcpu_create(posix, defaults, &vcpu));
	agent = slat_posix_agent(slat_vcpu_thread(vcpu));
	assert_ok(slat_swap_create(defaults, &swap));
	assert_ok(slat_reclaim_create(&reclaim_config, &reclaim));
	assert_ok(slat_reclaim_add_vm(reclaim, agent, defaults, &member));
	assert_ok(slat_block_plan(&block_config, &one_page, 1));
	assert_ok(slat_block_create(&block_config, block_memory[0], sizeof(block_memory[0]),
				    SLAT_HPA(0), &block));
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(configurations_may_be_older_or_newer),
		cmocka_unit_test(statistics_may_be_older_or_newer),
		cmocka_unit_test(hosts_refuse_an_engine_of_another_version),
	};

	return cmocka_run_group_tests(tests, set_up, NULL) ? EXIT_FAILURE : EXIT_SUCCESS;
}
