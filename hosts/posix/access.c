/* SPDX-License-Identifier: MIT */
/* Reads, writes and fetches of any length. */
#include <string.h>

#include "pin.h"

/* vCPUs race on guest memory at will, so every piece moves atomically. */
#define MOVE(type, guest, buffer, to_guest)                                                        \
	do {                                                                                       \
		type value;                                                                        \
		if (to_guest) {                                                                    \
			memcpy(&value, buffer, sizeof(value));                                     \
			__atomic_store_n((type *)(guest), value, __ATOMIC_RELEASE);                \
		} else {                                                                           \
			value = __atomic_load_n((type *)(guest), __ATOMIC_ACQUIRE);                \
			memcpy(buffer, &value, sizeof(value));                                     \
		}                                                                                  \
	} while (0)

/* Moves the largest aligned piece that fits in @bytes, and returns its size. */
SLAT_INLINE size_t move_piece(char *guest, char *buffer, size_t bytes, bool to_guest)
{
	if (bytes >= 8 && (uintptr_t)guest % 8 == 0) {
		MOVE(uint64_t, guest, buffer, to_guest);
		return 8;
	}
	if (bytes >= 4 && (uintptr_t)guest % 4 == 0) {
		MOVE(uint32_t, guest, buffer, to_guest);
		return 4;
	}
	if (bytes >= 2 && (uintptr_t)guest % 2 == 0) {
		MOVE(uint16_t, guest, buffer, to_guest);
		return 2;
	}
	MOVE(uint8_t, guest, buffer, to_guest);
	return 1;
}

SLAT_INLINE enum slat_result move(struct slat_vcpu *vcpu, uint64_t gpa, char *buffer, size_t bytes,
				  unsigned int access, size_t *done)
{
	const struct slat_format *format = vcpu->tlb.format;
	enum slat_result result = bytes && gpa + (bytes - 1) < gpa ? SLAT_RANGE_WRAPS : SLAT_OK;
	size_t moved = 0;

	while (result == SLAT_OK && moved < bytes) {
		size_t in_page = slat_min(bytes - moved,
					  slat_span(format, 0) - slat_offset_in(format, gpa, 0));
		void *guest;

		result = slat_begin_access(vcpu, gpa, access, &guest);
		if (result != SLAT_OK)
			break;
		for (size_t at = 0; at < in_page;)
			at += move_piece((char *)guest + at, buffer + moved + at, in_page - at,
					 access == SLAT_WRITE);
		slat_end_access(vcpu);
		moved += in_page;
		gpa += in_page;
	}
	if (done)
		*done = moved;
	return result;
}

enum slat_result slat_vcpu_read(struct slat_vcpu *vcpu, struct slat_gpa gpa, void *buffer,
				size_t bytes, size_t *done)
{
	return move(vcpu, gpa.value, buffer, bytes, SLAT_READ, done);
}

enum slat_result slat_vcpu_write(struct slat_vcpu *vcpu, struct slat_gpa gpa, const void *buffer,
				 size_t bytes, size_t *done)
{
	return move(vcpu, gpa.value, (char *)buffer, bytes, SLAT_WRITE, done);
}

enum slat_result slat_vcpu_fetch(struct slat_vcpu *vcpu, struct slat_gpa gpa, void *buffer,
				 size_t bytes, size_t *done)
{
	return move(vcpu, gpa.value, buffer, bytes, SLAT_EXECUTE, done);
}
