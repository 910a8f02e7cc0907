/* SPDX-License-Identifier: MIT */
#include "format/entry.h"

bool slat_can_encode(const struct slat_format *format, unsigned int permissions,
		     enum slat_memory_type type, bool execute_only)
{
	if ((permissions & ~SLAT_RWX) || (type != SLAT_MEMORY_NORMAL && !format->type_mask))
		return false;
	if (permissions == SLAT_EXECUTE)
		return execute_only && format->has_execute_only;
	return (permissions & SLAT_READ) != 0;
}

uint64_t slat_new_leaf(const struct slat_format *format, unsigned int permissions,
		       enum slat_memory_type type)
{
	uint64_t leaf = format->leaf_bits | format->small_bits | format->type_bits[type];
	uint64_t flags = format->accessed | slat_access_flags(format, permissions);

	if (permissions & SLAT_WRITE)
		flags |= format->may_write | slat_writable_flags(format);
	if (permissions & SLAT_EXECUTE)
		flags |= format->may_execute;
	return slat_turn_on(format, leaf | format->inverted, flags);
}

struct slat_leaf_state slat_format_decode(const struct slat_format *format, uint64_t leaf)
{
	struct slat_leaf_state state = {
		.granted = slat_allowed_by(format, slat_made_young(format, leaf)) & SLAT_READ,
		.allowed = slat_allowed_by(format, leaf),
		.accessed = slat_is_young(format, leaf),
		.dirty = slat_is_dirty(format, leaf),
	};

	if (slat_may_write(format, leaf))
		state.granted |= SLAT_WRITE;
	if (slat_may_execute(format, leaf))
		state.granted |= SLAT_EXECUTE;
	for (unsigned int type = SLAT_MEMORY_TYPES; type--;)
		if ((leaf & format->type_mask) == format->type_bits[type])
			state.type = (enum slat_memory_type)type;
	return state;
}
