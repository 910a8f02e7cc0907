/* SPDX-License-Identifier: MIT */
/* The smallest embedding: one slot of RAM, one vCPU, and a device that lies outside the slot. */
#include <slat/softmmu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RAM_BYTES (2U << 20)
#define DEVICE 0xfe000000U

static void check(enum slat_result result)
{
	if (result != SLAT_OK) {
		fprintf(stderr, "minimal: %s\n", slat_result_text(result));
		exit(EXIT_FAILURE);
	}
}

int main(void)
{
	static _Alignas(4096) char ram[RAM_BYTES];
	const struct slat_posix_config config = { .size = sizeof(config) };
	const struct slat_slot_config slot_config = {
		.size = sizeof(slot_config),
		.range = SLAT_RANGE(0, RAM_BYTES),
		.hva = SLAT_HVA((uintptr_t)ram),
	};
	const char greeting[] = "hello from the guest";
	struct slat_posix *posix;
	struct slat_vcpu *vcpu;
	struct slat_slot *slot;
	enum slat_result result;

	check(slat_posix_create(&config, &posix));
	check(slat_vcpu_create(posix, NULL, &vcpu));
	check(slat_slot_add(slat_posix_agent(slat_vcpu_thread(vcpu)), &slot_config, &slot));

	/* This crosses into a second page, so it faults twice, and slat maps both. */
	check(slat_vcpu_write(vcpu, SLAT_GPA(4090), greeting, sizeof(greeting), NULL));
	printf("RAM holds: %s\n", &ram[4090]);

	/* What no slot covers is the emulator's. */
	result = slat_vcpu_write(vcpu, SLAT_GPA(DEVICE), greeting, 1, NULL);
	printf("The device: %s\n", slat_result_text(result));

	slat_vcpu_destroy(vcpu);
	check(slat_posix_destroy(posix));
	return result == SLAT_MMIO && !strcmp(&ram[4090], greeting) ? EXIT_SUCCESS : EXIT_FAILURE;
}
