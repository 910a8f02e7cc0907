/* SPDX-License-Identifier: MIT */
#include "guest.h"

struct guest guest;

void start_guest(struct slat_posix_config config)
{
	config.size = sizeof(config);
	config.format = arch_format();
	guest.ram = map_memory(RAM_PAGES * span(0));
	assert_ok(slat_posix_create(&config, &guest.posix));
	assert_ok(slat_posix_attach(guest.posix, &guest.thread));
	assert_ok(slat_vcpu_create(guest.posix, NULL, &guest.vcpu));
	guest.agent = slat_posix_agent(guest.thread);
	guest.slot = add_slot(guest.agent, SLAT_RANGE(0, RAM_PAGES * span(0)), hva_of(0).value, 0);
}

void stop_guest(void)
{
	expect_valid(guest.agent);
	slat_vcpu_destroy(guest.vcpu);
	slat_posix_detach(guest.thread);
	assert_ok(slat_posix_destroy(guest.posix));
	unmap_memory(guest.ram, RAM_PAGES * span(0));
}

uint64_t read_word(uint64_t gpa)
{
	uint64_t value;

	assert_ok(slat_vcpu_read(guest.vcpu, SLAT_GPA(gpa), &value, sizeof(value), NULL));
	return value;
}

void write_word(uint64_t gpa, uint64_t value)
{
	assert_ok(slat_vcpu_write(guest.vcpu, SLAT_GPA(gpa), &value, sizeof(value), NULL));
}

struct slat_vcpu_stats vcpu_stats(void)
{
	struct slat_vcpu_stats stats = { .size = sizeof(stats) };

	assert_ok(slat_vcpu_stats(guest.vcpu, &stats));
	return stats;
}

struct slat_translation leaf_at(uint64_t gpa)
{
	struct slat_translation leaf;

	slat_posix_enter(guest.thread, SLAT_LOCKLESS);
	assert_ok(slat_lookup(slat_vm_tree(slat_posix_vm(guest.posix)), SLAT_GPA(gpa), &leaf));
	slat_posix_leave(guest.thread);
	return leaf;
}

void invalidate(uint64_t gpa)
{
	invalidate_range(guest.agent, hva_of(gpa), span(0));
}
