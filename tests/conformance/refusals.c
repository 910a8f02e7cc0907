/* SPDX-License-Identifier: MIT */
/* A bad argument gets the result that names its cause, and changes nothing. */
#include <string.h>

#include "suite.h"

#define UNKNOWN_FLAG (1U << 30)

typedef enum slat_result range_call(struct slat_range *range, unsigned int flags);

/* Runs @call in exclusive mode, which serves for all. */
#define assert_refused(call, wanted)                                                               \
	do {                                                                                       \
		struct machine_counters before_ = machine.count;                                   \
		assert_result(EXCLUSIVE(call), wanted);                                            \
		slat_flush(me->worker);                                                            \
		assert_int_equal(machine.count.writes, before_.writes);                            \
		assert_int_equal(machine.count.flushes, before_.flushes);                          \
	} while (0)

/* Whatever a refused call did by mistake, it would find leaves and tables to do it with. */
static void arrange_targets(void)
{
	map(0, PAGE, SLAT_RWX);
	map(BASE, HUGE + PAGE, SLAT_RWX);
	map(GUEST_BYTES - PAGE, PAGE, SLAT_RWX);
	fill_cache(8);
}

static enum slat_result call_map(struct slat_range *range, unsigned int flags)
{
	struct slat_mapping mapping = { .range = *range, .permissions = SLAT_READ };
	enum slat_result result = slat_map(me->worker, &mapping, flags);

	*range = mapping.range;
	return result;
}

static enum slat_result call_set_permissions(struct slat_range *range, unsigned int flags)
{
	return slat_set_permissions(me->worker, range, SLAT_READ, flags);
}

static enum slat_result call_unmap(struct slat_range *range, unsigned int flags)
{
	return slat_unmap(me->worker, range, flags);
}

static enum slat_result call_split(struct slat_range *range, unsigned int flags)
{
	return slat_split(me->worker, range, 0, flags);
}

static enum slat_result call_merge(struct slat_range *range, unsigned int flags)
{
	return slat_merge(me->worker, *range, NULL, flags);
}

static enum slat_result call_write_protect(struct slat_range *range, unsigned int flags)
{
	return slat_write_protect(me->worker, *range, 0, flags);
}

static enum slat_result call_clear_dirty(struct slat_range *range, unsigned int flags)
{
	return slat_clear_dirty(me->worker, *range, flags);
}

static enum slat_result call_age(struct slat_range *range, unsigned int flags)
{
	return slat_age(me->worker, *range, flags, &(struct slat_aging){ .any_young = false });
}

static void bad_ranges_and_flags_are_refused_by_every_operation(void)
{
	static range_call *const calls[] = {
		call_map,   call_set_permissions, call_unmap,	    call_split,
		call_merge, call_write_protect,	  call_clear_dirty, call_age,
	};
	const struct {
		struct slat_range range;
		unsigned int flags;
		enum slat_result result;
	} cases[] = {
		{ SLAT_RANGE(BASE + PAGE / 2, PAGE), 0, SLAT_MISALIGNED },
		{ SLAT_RANGE(BASE, PAGE + PAGE / 2), 0, SLAT_MISALIGNED },
		{ SLAT_RANGE(BASE, 0), 0, SLAT_EMPTY_RANGE },
		{ SLAT_RANGE(BASE, 0 - PAGE), 0, SLAT_RANGE_WRAPS },
		{ SLAT_RANGE(0 - PAGE, 2 * PAGE), 0, SLAT_RANGE_WRAPS },
		{ SLAT_RANGE(GUEST_BYTES, PAGE), 0, SLAT_GPA_TOO_LARGE },
		{ SLAT_RANGE(GUEST_BYTES - PAGE, 2 * PAGE), 0, SLAT_GPA_TOO_LARGE },
		{ SLAT_RANGE(BASE, HUGE), UNKNOWN_FLAG, SLAT_BAD_FLAGS },
	};

	arrange_targets();
	for (size_t call = 0; call < COUNT_OF(calls); call++) {
		struct slat_range range;

		for (size_t i = 0; i < COUNT_OF(cases); i++) {
			range = cases[i].range;
			assert_refused(calls[call](&range, cases[i].flags), cases[i].result);
			assert_memory_equal(&range, &cases[i].range, sizeof(range));
		}
		range = SLAT_RANGE(BASE, HUGE);
		if (calls[call] != call_unmap)
			assert_refused(calls[call](&range, SLAT_UNMAP_WHOLE_LEAVES),
				       SLAT_BAD_FLAGS);
		if (calls[call] != call_age)
			assert_refused(calls[call](&range, SLAT_AGE_FLUSH), SLAT_BAD_FLAGS);
	}
	machine_retire();
	assert_refused(slat_teardown(me->worker, UNKNOWN_FLAG), SLAT_BAD_FLAGS);
}

static void bad_masks_are_refused(void)
{
	arrange_targets();
	for (int clear = 0; clear < 2; clear++) {
		__auto_type call = clear ? slat_clear_dirty_mask : slat_write_protect_mask;

		assert_refused(call(me->worker, SLAT_GPA(0), 0, 0), SLAT_EMPTY_RANGE);
		assert_refused(call(me->worker, SLAT_GPA(PAGE / 2), 1, 0), SLAT_MISALIGNED);
		assert_refused(call(me->worker, SLAT_GPA(0 - PAGE), 2, 0), SLAT_RANGE_WRAPS);
		assert_refused(call(me->worker, SLAT_GPA(GUEST_BYTES - PAGE), 3, 0),
			       SLAT_GPA_TOO_LARGE);
		assert_refused(call(me->worker, SLAT_GPA(0), 1, UNKNOWN_FLAG), SLAT_BAD_FLAGS);
	}
}

static void expect_leaf_refused(uint64_t hpa, unsigned int permissions, unsigned int type,
				enum slat_result result)
{
	struct slat_mapping mapping = mapping_for(BASE, PAGE, permissions);
	struct slat_fault fault = fault_for(BASE - PAGE, SLAT_READ, 0);

	mapping.hpa = fault.hpa = SLAT_HPA(hpa);
	mapping.type = fault.type = (enum slat_memory_type)type;
	fault.permissions = permissions;
	assert_refused(slat_map(me->worker, &mapping, 0), result);
	assert_refused(slat_fault(me->worker, &fault), result);
	if (result == SLAT_BAD_PERMISSIONS)
		assert_refused(slat_set_permissions(me->worker, &mapping.range, permissions, 0),
			       result);
}

static void leaves_that_the_format_cannot_hold_are_refused(void)
{
	const unsigned int impossible[] = {
		0, SLAT_WRITE, SLAT_WRITE | SLAT_EXECUTE, SLAT_EXECUTE, SLAT_READ | 8, ~0U
	};
	struct slat_mapping mapping = mapping_for(BASE, 2 * PAGE, SLAT_READ);

	arrange_targets();
	for (size_t i = 0; i < COUNT_OF(impossible); i++)
		expect_leaf_refused(0, impossible[i], 0, SLAT_BAD_PERMISSIONS);
	expect_leaf_refused(0, SLAT_READ, 3, SLAT_BAD_MEMORY_TYPE);
	expect_leaf_refused(0, SLAT_READ, ~0U, SLAT_BAD_MEMORY_TYPE);
	expect_leaf_refused(PAGE / 2, SLAT_READ, 0, SLAT_MISALIGNED);
	expect_leaf_refused(BIT(arch->hpa_bits), SLAT_READ, 0, SLAT_HPA_TOO_LARGE);
	mapping.hpa.value = BIT(arch->hpa_bits) - PAGE;
	assert_refused(slat_map(me->worker, &mapping, 0), SLAT_HPA_TOO_LARGE);
	mapping.hpa.value = 0 - PAGE;
	assert_refused(slat_map(me->worker, &mapping, 0), SLAT_RANGE_WRAPS);

	machine_restart((struct machine_options){ .tree_flags = SLAT_TREE_EXECUTE_ONLY });
	if (!arch->has_execute_only)
		expect_leaf_refused(0, SLAT_EXECUTE, 0, SLAT_BAD_PERMISSIONS);
	if (!has_memory_types())
		expect_leaf_refused(0, SLAT_READ, SLAT_MEMORY_DEVICE, SLAT_BAD_MEMORY_TYPE);

	/* Without execute, such a huge leaf would be a table entry. */
	machine_restart((struct machine_options){ .tree_flags = SLAT_TREE_EXECUTE_ONLY |
								SLAT_TREE_NX_HUGE_PAGES });
	if (arch->kind == SLAT_FORMAT_RISCV)
		expect_leaf_refused(0, SLAT_EXECUTE, 0, SLAT_BAD_PERMISSIONS);
}

static void expect_access_refused(uint64_t gpa, unsigned int access, unsigned int level,
				  enum slat_result result)
{
	struct slat_fault fault = fault_for(gpa, access, 0);

	fault.max_level = level;
	assert_refused(slat_fault(me->worker, &fault), result);
	assert_refused(slat_fast_fault(me->worker, SLAT_GPA(gpa), access, level), result);
}

static void bad_addresses_accesses_and_levels_are_refused(void)
{
	const unsigned int too_high = arch->max_leaf_level + 1;
	struct slat_fault fault = fault_for(BASE - PAGE, SLAT_READ, 0);
	struct slat_range range = SLAT_RANGE(BASE, HUGE);
	struct slat_translation translation;

	arrange_targets();
	write_protect(0, GUEST_BYTES);
	expect_access_refused(GUEST_BYTES, SLAT_WRITE, 0, SLAT_GPA_TOO_LARGE);
	expect_access_refused(0, 0, 0, SLAT_BAD_ACCESS);
	expect_access_refused(0, SLAT_WRITE | 8, 0, SLAT_BAD_ACCESS);
	expect_access_refused(0, SLAT_WRITE, too_high, SLAT_BAD_LEVEL);
	fault.flags = UNKNOWN_FLAG;
	assert_refused(slat_fault(me->worker, &fault), SLAT_BAD_FLAGS);
	assert_refused(slat_lookup(machine.tree, SLAT_GPA(GUEST_BYTES), &translation),
		       SLAT_GPA_TOO_LARGE);
	assert_refused(slat_split(me->worker, &range, too_high, 0), SLAT_BAD_LEVEL);
	assert_refused(slat_write_protect(me->worker, range, too_high, 0), SLAT_BAD_LEVEL);
}

static void expect_tree_refused(struct slat_tree_config config, enum slat_result result)
{
	struct slat_tree *tree = NULL;

	assert_result(slat_tree_create(&config, &tree), result);
	assert_null(tree);
}

static void bad_configurations_are_refused(void)
{
	const size_t size = sizeof(struct slat_tree_config);
	const struct slat_format *format = arch_format();
	const struct slat_host *host = &machine.host;
	struct slat_worker_config config = { 0 };
	struct slat_worker *worker;

	expect_tree_refused((struct slat_tree_config){ 0, format, host, 0, 0 },
			    SLAT_BAD_STRUCT_SIZE);
	expect_tree_refused((struct slat_tree_config){ size, NULL, host, 0, 0 }, SLAT_BAD_FORMAT);
	expect_tree_refused((struct slat_tree_config){ size, format, NULL, 0, 0 }, SLAT_BAD_HOST);
	expect_tree_refused((struct slat_tree_config){ size, format, host, UNKNOWN_FLAG, 0 },
			    SLAT_BAD_FLAGS);
	expect_tree_refused((struct slat_tree_config){ size, format, host, 0, 4 }, SLAT_BAD_LEVEL);

	assert_result(slat_worker_create(machine.tree, &config, &worker), SLAT_BAD_STRUCT_SIZE);
	assert_result(slat_cache_create(host, 0, &config.cache), SLAT_BAD_TABLE_SIZE);
	assert_result(slat_cache_create(host, PAGE + 8, &config.cache), SLAT_BAD_TABLE_SIZE);
	assert_ok(slat_cache_create(host, PAGE / 2, &config.cache));
	config.size = sizeof(config);
	assert_result(slat_worker_create(machine.tree, &config, &worker), SLAT_BAD_TABLE_SIZE);
	slat_cache_destroy(config.cache);
}

static void host_without_a_needed_callback_is_refused(void)
{
	static const size_t needed[] = {
		offsetof(struct slat_host, alloc),	 offsetof(struct slat_host, free),
		offsetof(struct slat_host, alloc_table), offsetof(struct slat_host, free_table),
		offsetof(struct slat_host, find_table),	 offsetof(struct slat_host, flush),
		offsetof(struct slat_host, yield),	 offsetof(struct slat_host, should_yield),
	};

	for (size_t i = 0; i < COUNT_OF(needed); i++) {
		struct slat_host host = machine.host;
		struct slat_tree_config config = { sizeof(config), arch_format(), &host, 0, 0 };

		memset((char *)&host + needed[i], 0, sizeof(host.free));
		expect_tree_refused(config, SLAT_BAD_HOST);
	}
}

static void newer_configuration_is_taken_only_if_its_new_fields_are_zero(void)
{
	struct {
		struct slat_tree_config known;
		uint64_t future;
	} config = { { sizeof(config), arch_format(), &machine.host, 0, 0 }, 1 };
	struct slat_tree *tree;

	assert_result(slat_tree_create(&config.known, &tree), SLAT_BAD_STRUCT_SIZE);
	config.future = 0;
	assert_ok(slat_tree_create(&config.known, &tree));
	assert_ok(slat_tree_destroy(tree));
}

static void format_too_narrow_for_the_hosts_tables_is_refused(void)
{
	struct slat_tree_config config = { sizeof(config), NULL, &machine.host, 0, 0 };
	struct slat_format_storage storage;

	assert_ok(slat_format_make(&SLAT_FORMAT_CONFIG(SLAT_FORMAT_EPT, .host_bits = 40), &storage,
				   &config.format));
	expect_tree_refused(config, SLAT_HPA_TOO_LARGE);
}

const struct test refusal_tests[] = {
	TEST(format_too_narrow_for_the_hosts_tables_is_refused),
	TEST(bad_ranges_and_flags_are_refused_by_every_operation),
	TEST(bad_masks_are_refused),
	TEST(leaves_that_the_format_cannot_hold_are_refused),
	TEST(bad_addresses_accesses_and_levels_are_refused),
	TEST(bad_configurations_are_refused),
	TEST(host_without_a_needed_callback_is_refused),
	TEST(newer_configuration_is_taken_only_if_its_new_fields_are_zero),
	END_OF_TESTS,
};
