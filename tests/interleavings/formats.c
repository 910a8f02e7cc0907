/* SPDX-License-Identifier: MIT */
#include "formats.h"

#include <endian.h>
#include <string.h>

#include "format/format.h"
#include "hardware/arch.h"
#include "model/kvm_format.h"

#define KVM "kvm_"
#define TINY "tiny_"
#define TINY_LEVELS 3U
#define TINY_BITS 3U

static void shrink(const char *name)
{
	static struct slat_format format;
	static struct arch tiny;

	format = *arch_format();
	tiny = *arch;
	tiny.name = name;
	tiny.made_up = &format;
	format.levels = tiny.levels = TINY_LEVELS;
	format.max_leaf_level = tiny.max_leaf_level = TINY_LEVELS - 1;
	for (unsigned int level = 1; level <= TINY_LEVELS; level++) {
		/* BASE lies beyond the root's eighth entry. */
		tiny.shift[level] = tiny.shift[level - 1] + TINY_BITS + (level == TINY_LEVELS);
		format.shift[level] = (uint8_t)tiny.shift[level];
		if (tiny.kind == SLAT_FORMAT_RADIX)
			format.size_bits[level] = htobe64(TINY_BITS);
	}
	arch = &tiny;
}

static bool skip_prefix(const char **text, const char *prefix)
{
	if (strncmp(*text, prefix, strlen(prefix)) != 0)
		return false;
	*text += strlen(prefix);
	return true;
}

bool use_format(const char *name)
{
	const char *base = name;
	const bool kvm = skip_prefix(&base, KVM);
	const bool tiny = skip_prefix(&base, TINY);

	for (size_t i = 0; i < EVERY_ARCH_COUNT; i++) {
		if (strcmp(base, every_arch[i]->name) != 0)
			continue;
		arch = every_arch[i];
		if (kvm && arch->kind != SLAT_FORMAT_EPT && arch->kind != SLAT_FORMAT_NPT)
			return false;
		if (tiny)
			shrink(name);
		if (kvm)
			use_kvm_format(name);
		return true;
	}
	return false;
}
