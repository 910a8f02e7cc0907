/* SPDX-License-Identifier: MIT */
/* One vCPU's accesses. */
#include "guest.h"

#define DEFAULTS ((struct slat_posix_config){ 0 })
/* No test writes to more pages while it logs. */
#define LOG_WORDS 16U

static void accesses_of_any_length_and_alignment_cross_pages(void)
{
	char pattern[40], back[sizeof(pattern)];

	start_guest(DEFAULTS);
	for (size_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = (char)(i + 1);
	for (uint64_t gpa = span(0) - 17; gpa <= span(0); gpa++) {
		for (size_t bytes = 0, done; bytes < sizeof(pattern); bytes++) {
			memset(guest.ram + span(0) - 64, 0, 128);
			assert_ok(
				slat_vcpu_write(guest.vcpu, SLAT_GPA(gpa), pattern, bytes, &done));
			assert_int_equal(done, bytes);
			assert_memory_equal(guest.ram + gpa, pattern, bytes);
			assert_int_equal(guest.ram[gpa - 1] | guest.ram[gpa + bytes], 0);

			memset(back, 0, sizeof(back));
			assert_ok(slat_vcpu_read(guest.vcpu, SLAT_GPA(gpa), back, bytes, NULL));
			assert_memory_equal(back, guest.ram + gpa, sizeof(back));
		}
	}
	assert_int_equal(vcpu_stats().write_faults, guesses_freely() ? 1 : 2);
	stop_guest();
}

static void one_tlb_entry_serves_a_huge_leaf(void)
{
	start_guest((struct slat_posix_config){ .page_bytes = span(1) });
	for (uint64_t gpa = span(1); gpa < 2 * span(1); gpa += span(0)) {
		write_word(gpa + 8, gpa);
		assert_int_equal(*(uint64_t *)(guest.ram + gpa + 8), gpa);
	}
	assert_int_equal(leaf_at(span(1)).level, 1);
	assert_int_equal(vcpu_stats().write_faults, 1);
	assert_int_equal(vcpu_stats().walks, 2);
	assert_int_equal(vcpu_stats().tlb_hits, entries_at(0) - 1);
	stop_guest();
}

static void what_slat_cannot_map_goes_to_the_emulator(void)
{
	const uint64_t end = RAM_PAGES * span(0), rom = 2 * end, device = 3 * end;
	uint64_t value = UINT64_MAX;
	size_t done;

	start_guest(DEFAULTS);
	assert_result(slat_vcpu_write(guest.vcpu, SLAT_GPA(end - 3), &value, 8, &done), SLAT_MMIO);
	assert_int_equal(done, 3);
	assert_int_equal(read_word(end - 8), BITS(63, 40));

	/* Its low bits are those of a page that is mapped. */
	assert_result(slat_vcpu_read(guest.vcpu, SLAT_GPA(span(arch->levels) + end - 8), &value, 8,
				     &done),
		      SLAT_MMIO);
	assert_int_equal(done, 0);

	add_slot(guest.agent, SLAT_RANGE(rom, span(0)), hva_of(0).value, SLAT_SLOT_READ_ONLY);
	if (has_memory_types()) {
		add_slot(guest.agent, SLAT_RANGE(device, span(0)), hva_of(0).value,
			 SLAT_SLOT_DEVICE);
		assert_result(slat_vcpu_fetch(guest.vcpu, SLAT_GPA(device), &value, 8, NULL),
			      SLAT_DENIED);
	}
	write_word(has_memory_types() ? device : 0, 7);
	assert_int_equal(read_word(rom), 7);
	assert_result(slat_vcpu_write(guest.vcpu, SLAT_GPA(rom), &value, 8, NULL), SLAT_DENIED);
	assert_ok(slat_vcpu_fetch(guest.vcpu, SLAT_GPA(rom), &value, 8, NULL));
	assert_int_equal(value, 7);
	stop_guest();
}

static void a_fetch_splits_under_the_nx_rule(void)
{
	char code;

	start_guest((struct slat_posix_config){ .tree_flags = SLAT_TREE_NX_HUGE_PAGES,
						.page_bytes = span(1) });
	write_word(0, 1);
	assert_int_equal(leaf_at(0).level, 1);
	for (uint64_t gpa = 0; gpa < span(1); gpa += span(0))
		assert_ok(slat_vcpu_fetch(guest.vcpu, SLAT_GPA(gpa), &code, 1, NULL));
	assert_int_equal(leaf_at(0).level, 0);
	assert_int_equal(vcpu_stats().fetch_faults, 1);
	stop_guest();
}

/* In the table itself, so that the walker alone is under test. */
static void clear_in_leaf(uint64_t gpa, uint64_t bits)
{
	uint64_t *table =
		(uint64_t *)slat_tree_root(slat_vm_tree(slat_posix_vm(guest.posix))).value;

	for (unsigned int level = arch->levels - 1; level; level--)
		table = (uint64_t *)arch->decode(table[index_at(gpa, level)], level).address;
	table[index_at(gpa, 0)] &= ~bits;
}

static void the_walker_sets_accessed_and_then_dirty(void)
{
	const uint64_t both = arch->accessed_bit | arch->dirty_bit;
	uint64_t clean;

	start_guest(DEFAULTS);
	assert_ok(slat_vm_fault(guest.agent, SLAT_GPA(0), SLAT_WRITE));
	clear_in_leaf(0, both);
	clean = leaf_at(0).entry;

	read_word(0);
	assert_int_equal(leaf_at(0).entry, clean | arch->accessed_bit);
	write_word(0, 1);
	assert_int_equal(leaf_at(0).entry, clean | both);
	assert_int_equal(vcpu_stats().read_faults + vcpu_stats().write_faults, 0);
	stop_guest();
}

/* Also clears the log. */
static unsigned int count_logged_pages(void)
{
	uint64_t bitmap[LOG_WORDS];
	unsigned int pages = 0;

	assert_ok(slat_log_fetch(guest.agent, guest.slot, 0, LOG_WORDS, bitmap));
	assert_ok(slat_log_clear(guest.agent, guest.slot, 0, LOG_WORDS, bitmap));
	for (size_t i = 0; i < LOG_WORDS; i++)
		pages += __builtin_popcountll(bitmap[i]);
	return pages;
}

static void write_pages(uint64_t count)
{
	for (uint64_t page = 0; page < count; page++) {
		write_word(page * span(0), page);
		write_word(page * span(0) + 8, page);
	}
}

static void the_walker_wakes_a_table_that_a_scan_or_aging_left_idle(void)
{
	const struct slat_range ram = SLAT_RANGE(0, RAM_PAGES * span(0));
	const unsigned int exactly = SLAT_AGE_SKIP_IDLE | SLAT_AGE_FLUSH;
	struct slat_aging aging = { .any_young = false };

	start_guest(DEFAULTS);
	write_pages(5);
	assert_ok(slat_vm_age(guest.agent, ram, exactly, &aging));
	read_word(0);
	assert_ok(slat_vm_age(guest.agent, ram, exactly, &aging));
	assert_true(aging.any_young);

	assert_ok(slat_log_start(guest.agent, guest.slot, arch->dirty_bit ? SLAT_LOG_SCAN : 0));
	assert_int_equal(count_logged_pages() + count_logged_pages(), 0);
	write_pages(5);
	assert_int_equal(count_logged_pages(), 5);
	stop_guest();
}

static void pml_logs_without_faults(void)
{
	const struct slat_posix_config config = { .size = sizeof(config),
						  .format = arch_format(),
						  .tree_flags = SLAT_TREE_NO_FAULT_AROUND,
						  .flags = SLAT_POSIX_PML };
	uint64_t faults;

	if (!arch->dirty_bit) {
		assert_result(slat_posix_create(&config, &guest.posix), SLAT_NO_DIRTY_BIT);
		return;
	}
	start_guest(config);
	write_pages(600);
	slat_posix_drain_pml(guest.thread);
	assert_ok(slat_log_start(guest.agent, guest.slot, SLAT_LOG_DIRTY_BITS));
	faults = vcpu_stats().write_faults;

	/* Out of step with the buffer, so that the next drain wraps around its end. */
	write_pages(5);
	assert_int_equal(count_logged_pages(), 0);
	slat_posix_drain_pml(guest.thread);
	assert_int_equal(count_logged_pages(), 5);

	write_pages(600);
	assert_int_equal(vcpu_stats().pml_full, 1);
	assert_int_equal(count_logged_pages(), 512);
	assert_int_equal(vcpu_stats().write_faults, faults);
	slat_vcpu_destroy(guest.vcpu);
	guest.vcpu = NULL;
	assert_int_equal(count_logged_pages(), 600 - 512);
	stop_guest();
}

static enum slat_result fault_on_third_call(void *calls, struct slat_posix_thread *thread,
					    struct slat_gpa gpa, unsigned int access)
{
	static const enum slat_result early[] = { SLAT_NOT_YET, SLAT_RETRY };
	size_t call = (*(size_t *)calls)++;

	assert_int_equal(gpa.value, 24);
	assert_int_equal(access, SLAT_WRITE);
	return call < COUNT_OF(early) ? early[call]
				      : slat_vm_fault(slat_posix_agent(thread), gpa, access);
}

static void the_emulator_sees_faults_first(void)
{
	size_t calls = 0;
	const struct slat_vcpu_config config = { .size = sizeof(config),
						 .context = &calls,
						 .handle_fault = fault_on_third_call };
	struct slat_vcpu *vcpu;
	void *pointer;

	start_guest(DEFAULTS);
	assert_ok(slat_vcpu_create(guest.posix, &config, &vcpu));
	assert_result(slat_vcpu_pin(vcpu, SLAT_GPA(24), SLAT_WRITE, &pointer), SLAT_NOT_YET);
	assert_ok(slat_vcpu_pin(vcpu, SLAT_GPA(24), SLAT_WRITE, &pointer));
	slat_vcpu_unpin(vcpu);
	assert_ptr_equal(pointer, guest.ram + 24);
	assert_int_equal(calls, 3);
	assert_int_equal(vm_stats(slat_posix_vm(guest.posix)).faults, 1);
	slat_vcpu_destroy(vcpu);
	stop_guest();
}

static void bad_arguments_to_a_vcpu_are_refused(void)
{
	const struct slat_vcpu_config unsized = { 0 };
	struct slat_vcpu_stats stats = { .size = 0, .walks = 99 };
	struct slat_vcpu *vcpu;
	void *pointer;
	size_t done = 1;

	start_guest(DEFAULTS);
	assert_result(slat_vcpu_create(guest.posix, &unsized, &vcpu), SLAT_BAD_STRUCT_SIZE);
	assert_result(slat_vcpu_pin(guest.vcpu, SLAT_GPA(0), 0, &pointer), SLAT_BAD_ACCESS);
	assert_result(slat_vcpu_pin(guest.vcpu, SLAT_GPA(0), SLAT_RWX, &pointer), SLAT_BAD_ACCESS);
	assert_result(slat_vcpu_read(guest.vcpu, SLAT_GPA(UINT64_MAX), &pointer, 2, &done),
		      SLAT_RANGE_WRAPS);
	assert_int_equal(done, 0);

	assert_result(slat_vcpu_stats(guest.vcpu, NULL), SLAT_BAD_STRUCT_SIZE);
	assert_result(slat_vcpu_stats(guest.vcpu, &stats), SLAT_BAD_STRUCT_SIZE);
	stats.size = offsetof(struct slat_vcpu_stats, walks);
	assert_ok(slat_vcpu_stats(guest.vcpu, &stats));
	assert_int_equal(stats.walks, 99);
	stop_guest();
}

const struct host_test softmmu_tests[] = {
	ON_EACH_FORMAT(accesses_of_any_length_and_alignment_cross_pages),
	ON_EACH_FORMAT(one_tlb_entry_serves_a_huge_leaf),
	ON_EACH_FORMAT(what_slat_cannot_map_goes_to_the_emulator),
	ON_EACH_FORMAT(a_fetch_splits_under_the_nx_rule),
	ON_EACH_FORMAT(the_walker_sets_accessed_and_then_dirty),
	ON_EACH_FORMAT(the_walker_wakes_a_table_that_a_scan_or_aging_left_idle),
	ON_EACH_FORMAT(pml_logs_without_faults),
	ONCE(the_emulator_sees_faults_first),
	ONCE(bad_arguments_to_a_vcpu_are_refused),
	END_OF_TESTS,
};
