// SPDX-License-Identifier: MIT
#include "stream.h"

GUEST_ROUTINE static void touch(void *context, uint64_t gpa, bool write)
{
	(void)context;
	if (write)
		*(volatile uint8_t *)gpa = 1;
	else
		(void)*(volatile uint8_t *)gpa;
}

GUEST_ROUTINE void guest_stream(uint64_t gpa)
{
	/* Or the first long access would fault the end of the histogram in. */
	for (uint64_t offset = 0; offset < sizeof(struct stream); offset += SIZE_4K)
		*(volatile uint8_t *)(gpa + offset) |= 0;
	stream_run((struct stream *)gpa, touch, NULL);
}

GUEST_ROUTINE void guest_call_each(uint64_t gpa, uint64_t step, uint64_t count)
{
	for (; count--; gpa += step) {
		/* Stock KVM fills a whole table only if there is a huge leaf to split. */
		touch(NULL, gpa, false);
		((void (*)(void))gpa)();
	}
}
