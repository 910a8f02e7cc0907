/* SPDX-License-Identifier: MIT */
#include "footprint.h"

#include <string.h>

#include "hardware/check.h"

#define SLOT_BITS 11U
#define SLOTS (1U << SLOT_BITS)

static const void *places[SLOTS];
static uint8_t bits[SLOTS];
static unsigned int count;

place_set bit_of_place(const void *place)
{
	size_t slot = (uintptr_t)place * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS);

	while (places[slot] && places[slot] != place)
		slot = (slot + 1) % SLOTS;
	if (!places[slot]) {
		require(count < SLOTS / 2, "too many places: raise SLOT_BITS");
		places[slot] = place;
		bits[slot] = (uint8_t)(count++ % (8 * sizeof(place_set)));
	}
	return (place_set)1 << bits[slot];
}

void forget_places(void)
{
	memset(places, 0, sizeof(places));
	count = 0;
}
