/* SPDX-License-Identifier: MIT */
/*
 * The POSIX host on real nodes, so it runs in the lab. It finds the tables by walking them as the
 * CPU would, and asks move_pages(2) where they and their memory lie.
 */
#include <numa.h>
#include <numaif.h>
#include <setjmp.h>
#include <slat/softmmu.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>

#define BLOCKS 400U
#define PAGE_BYTES ((size_t)1 << 12)
#define BLOCK_BYTES ((size_t)1 << 21)
#define RAM_BYTES (BLOCKS * BLOCK_BYTES)
#define EPT_ADDRESS 0x000ffffffffff000U
#define EPT_HUGE 0x80U

#define assert_ok(call) assert_int_equal(call, SLAT_OK)

enum maker {
	BY_FAULTS,
	BY_EAGER_SPLITS,
};

struct census {
	/* Last-level tables on their memory's node. */
	unsigned int local;
	/* What slat counts, of every level. */
	int64_t remote;
};

/* Those with memory. The blocks take them in turn. */
static int nodes[64];
static unsigned int node_count;
/* Where the guest's thread runs: the last with CPUs, which may have no memory. */
static int thread_node;

static int node_of_page(void *page)
{
	int node;

	assert_int_equal(move_pages(0, 1, &page, NULL, &node, 0), 0);
	return node;
}

static char *map_small_pages(size_t bytes)
{
	char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	assert_ptr_not_equal(memory, MAP_FAILED);
	madvise(memory, bytes, MADV_NOHUGEPAGE);
	return memory;
}

static void set_policy(void *memory, size_t bytes, int mode, int node)
{
	unsigned long mask = 1UL << node;

	assert_int_equal(mbind(memory, bytes, mode, &mask, 65, 0), 0);
}

/* Memory that is @touched loses its policy again, so that only its pages tell its node. */
static char *map_ram(bool touched)
{
	char *ram = map_small_pages(RAM_BYTES + BLOCK_BYTES);

	ram += -(uintptr_t)ram % BLOCK_BYTES;
	for (size_t block = 0; block < BLOCKS; block++) {
		set_policy(ram + block * BLOCK_BYTES, BLOCK_BYTES, MPOL_BIND,
			   nodes[block % node_count]);
		if (touched)
			ram[block * BLOCK_BYTES] = 1;
	}
	if (touched)
		assert_int_equal(mbind(ram, RAM_BYTES, MPOL_LOCAL, NULL, 0, 0), 0);
	return ram;
}

static void *last_table(const struct slat_posix *posix, uint64_t gpa)
{
	uint64_t *table = (uint64_t *)slat_tree_root(slat_vm_tree(slat_posix_vm(posix))).value;

	for (unsigned int shift = 39; shift > 12; shift -= 9) {
		uint64_t entry = table[gpa >> shift & 511];

		assert_true((entry & 7) && !(entry & EPT_HUGE));
		table = (uint64_t *)(entry & EPT_ADDRESS);
	}
	return table;
}

static struct census count_tables(const struct slat_posix *posix, char *ram)
{
	struct slat_vm_stats stats = { .size = sizeof(stats) };
	struct census census = { 0 };

	for (size_t block = 0; block < BLOCKS; block++) {
		int node = node_of_page(ram + block * BLOCK_BYTES);

		assert_int_equal(node, nodes[block % node_count]);
		census.local += node_of_page(last_table(posix, block * BLOCK_BYTES)) == node;
	}
	assert_ok(slat_vm_stats(slat_posix_vm(posix), &stats));
	census.remote = stats.counts.remote_tables;
	print_message("%u nodes: %u of %u last-level tables are local; slat counts %ld remote\n",
		      node_count, census.local, BLOCKS, census.remote);
	return census;
}

static struct census run_guest(struct slat_posix_config config, enum maker maker, char *ram)
{
	const struct slat_slot_config slot_config = { sizeof(slot_config), SLAT_RANGE(0, RAM_BYTES),
						      SLAT_HVA((uintptr_t)ram), 0 };
	struct slat_posix *posix;
	struct slat_agent *agent;
	struct slat_vcpu *vcpu;
	struct slat_slot *slot;
	struct census census;

	config.size = sizeof(config);
	config.page_bytes = maker == BY_EAGER_SPLITS ? BLOCK_BYTES : 0;
	assert_ok(slat_posix_create(&config, &posix));
	assert_ok(slat_vcpu_create(posix, NULL, &vcpu));
	agent = slat_posix_agent(slat_vcpu_thread(vcpu));
	assert_ok(slat_slot_add(agent, &slot_config, &slot));
	for (size_t block = 0; block < BLOCKS; block++)
		assert_ok(slat_vcpu_write(vcpu, SLAT_GPA(block * BLOCK_BYTES), "x", 1, NULL));
	if (maker == BY_EAGER_SPLITS)
		assert_ok(slat_log_start(agent, slot, SLAT_LOG_SPLIT_EAGERLY));

	census = count_tables(posix, ram);
	slat_vcpu_destroy(vcpu);
	assert_ok(slat_posix_destroy(posix));
	munmap(ram, RAM_BYTES);
	return census;
}

static void expect_placed(enum maker maker, bool touched)
{
	struct census census = run_guest((struct slat_posix_config){ 0 }, maker, map_ram(touched));

	assert_in_range(census.local, BLOCKS * 99 / 100, BLOCKS);
	assert_int_equal(census.remote, BLOCKS - census.local);
}

/* The two upper tables below the root may be remote as well. */
static void expect_counted(struct census census)
{
	assert_in_range(census.remote, BLOCKS - census.local, BLOCKS - census.local + 2);
}

static void faults_place_tables(void **state)
{
	(void)state;
	expect_placed(BY_FAULTS, true);
}

static void faults_place_tables_for_bound_memory_that_is_not_there_yet(void **state)
{
	(void)state;
	expect_placed(BY_FAULTS, false);
}

static void eager_splits_place_tables(void **state)
{
	(void)state;
	expect_placed(BY_EAGER_SPLITS, true);
}

static void without_placement_tables_are_on_one_node(void **state)
{
	const struct slat_posix_config config = { .flags = SLAT_POSIX_NO_PLACEMENT };
	struct census census = run_guest(config, BY_EAGER_SPLITS, map_ram(true));

	(void)state;
	assert_int_equal(census.local, BLOCKS / node_count);
	expect_counted(census);
}

static int name_a_node(void *node, struct slat_gpa gpa, struct slat_hpa hpa)
{
	(void)gpa;
	(void)hpa;
	return *(const int *)node;
}

static void a_node_without_memory_is_only_a_preference(void **state)
{
	const int candidates[] = { thread_node, numa_max_node() + 1, SLAT_MAX_NODE };

	(void)state;
	for (size_t i = 0; i < sizeof(candidates) / sizeof(*candidates); i++) {
		int node = candidates[i];
		const struct slat_posix_config config = { .context = &node,
							  .node_of = name_a_node };

		if (!numa_bitmask_isbitset(numa_all_nodes_ptr, (unsigned int)node))
			assert_int_equal(run_guest(config, BY_FAULTS, map_ram(true)).remote,
					 BLOCKS + 2);
	}
}

static void a_full_node_falls_back_and_is_counted(void **state)
{
	const int full = nodes[node_count - 1];
	const size_t bytes = (size_t)numa_node_size64(full, NULL) / PAGE_BYTES * PAGE_BYTES;
	char *ram = map_ram(true), *hog = map_small_pages(bytes);
	struct census census;

	(void)state;
	set_policy(hog, bytes, MPOL_PREFERRED, full);
	assert_int_equal(madvise(hog, bytes, MADV_POPULATE_WRITE), 0);
	census = run_guest((struct slat_posix_config){ 0 }, BY_FAULTS, ram);
	assert_in_range(census.local, BLOCKS - BLOCKS / node_count, BLOCKS - 1);
	expect_counted(census);
	munmap(hog, bytes);
}

static void find_nodes(void)
{
	for (int node = 0; node <= numa_max_node() && node < 64; node++) {
		if (numa_bitmask_isbitset(numa_all_nodes_ptr, (unsigned int)node))
			nodes[node_count++] = node;
	}
	for (int cpu = 0; cpu < numa_num_configured_cpus(); cpu++)
		if (numa_bitmask_isbitset(numa_all_cpus_ptr, (unsigned int)cpu))
			thread_node = numa_node_of_cpu(cpu);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(faults_place_tables),
		cmocka_unit_test(faults_place_tables_for_bound_memory_that_is_not_there_yet),
		cmocka_unit_test(eager_splits_place_tables),
		cmocka_unit_test(without_placement_tables_are_on_one_node),
		cmocka_unit_test(a_node_without_memory_is_only_a_preference),
	};
	const struct CMUnitTest hogging[] = {
		cmocka_unit_test(a_full_node_falls_back_and_is_counted),
	};

	if (numa_available() >= 0)
		find_nodes();
	if (node_count < 2 || numa_run_on_node(thread_node)) {
		fputs("this needs two NUMA nodes with memory: use 'make test-cli'\n", stderr);
		return EXIT_FAILURE;
	}
	if (cmocka_run_group_tests(tests, NULL, NULL))
		return EXIT_FAILURE;
	/* Only on request, because it takes all of a node's memory. */
	return argc > 1 && !strcmp(argv[1], "--fill-a-node") &&
	       cmocka_run_group_tests(hogging, NULL, NULL);
}
