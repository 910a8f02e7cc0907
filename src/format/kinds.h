/* SPDX-License-Identifier: MIT */
/*
 * What each architecture's file supplies. A describe function gets a format that is all zeros, and
 * a config whose page_bytes is not. A registers function gets a root and a VMID that fit.
 */
#ifndef SLAT_SRC_FORMAT_KINDS_H
#define SLAT_SRC_FORMAT_KINDS_H

#include "format/geometry.h"

#define SLAT_4K 0x1000U
#define SLAT_16K 0x4000U
#define SLAT_64K 0x10000U

enum slat_result slat_describe_x86(const struct slat_format_config *config,
				   struct slat_format *format);
enum slat_result slat_describe_arm64(const struct slat_format_config *config,
				     struct slat_format *format);
enum slat_result slat_describe_radix(const struct slat_format_config *config,
				     struct slat_format *format);
enum slat_result slat_describe_riscv(const struct slat_format_config *config,
				     struct slat_format *format);

struct slat_registers slat_x86_registers(const struct slat_format *format, uint64_t root);
struct slat_registers slat_arm64_registers(const struct slat_format *format, uint64_t root,
					   uint64_t vmid);
struct slat_registers slat_radix_registers(uint64_t root);
struct slat_registers slat_riscv_registers(const struct slat_format *format, uint64_t root,
					   uint64_t vmid);

static inline unsigned int slat_or_default(unsigned int value, unsigned int fallback)
{
	return value ? value : fallback;
}

/*
 * Sets the widths of host addresses and VMIDs, which are the most that @config may ask for and also
 * its defaults. The address field starts at @first_address_bit, as that bit of an address.
 */
enum slat_result slat_set_widths(const struct slat_format_config *config,
				 struct slat_format *format, unsigned int first_address_bit,
				 unsigned int host_bits, unsigned int vmid_bits);

#endif
