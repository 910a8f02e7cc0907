// SPDX-License-Identifier: MIT
#include "guest_limits.h"

#include "fail.h"
#include "size.h"

void guest_must_fit(uint64_t bytes, uint64_t address_space, const char *remedy)
{
	if (bytes > address_space - GUEST_BASE)
		refuse("a guest of %s does not fit %d address bits, whose first %s are reserved; %s",
		       size_text(bytes), __builtin_ctzll(address_space), size_text(GUEST_BASE),
		       remedy);
}
