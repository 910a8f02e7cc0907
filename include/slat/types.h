/* SPDX-License-Identifier: MIT */
/* Addresses, permissions and results: the words that every layer shares. */
#ifndef SLAT_TYPES_H
#define SLAT_TYPES_H

#include <slat/port.h>

/* Guest-physical and host-physical addresses are structs, so that mixing them does not compile. */
struct slat_gpa {
	uint64_t value;
};

struct slat_hpa {
	uint64_t value;
};

/* An address in the embedder's own view of guest memory, usually a virtual one. */
struct slat_hva {
	uint64_t value;
};

#define SLAT_HVA(address) ((struct slat_hva){ (address) })
#define SLAT_GPA(address) ((struct slat_gpa){ (address) })
#define SLAT_HPA(address) ((struct slat_hpa){ (address) })

/* Whole base pages of guest memory, at least one. */
struct slat_range {
	struct slat_gpa start;
	uint64_t bytes;
};

#define SLAT_RANGE(start, bytes) ((struct slat_range){ { (start) }, (bytes) })

/* Level 0 holds base pages. On x86, level 1 holds 2 MiB leaves and level 2 holds 1 GiB leaves. */
#define SLAT_MAX_LEVELS 5U

/* Permissions, and kinds of access. */
#define SLAT_READ 1U
#define SLAT_WRITE 2U
#define SLAT_EXECUTE 4U
#define SLAT_RWX (SLAT_READ | SLAT_WRITE | SLAT_EXECUTE)

enum slat_memory_type {
	SLAT_MEMORY_NORMAL,
	SLAT_MEMORY_NON_CACHEABLE,
	SLAT_MEMORY_DEVICE,
};

/* Spelled out, as the built-in is a library call on some CPUs. Compilers recognise it. */
static inline uint64_t slat_swap_bytes(uint64_t word)
{
	const uint64_t bytes = 0x00ff00ff00ff00ffU, pairs = 0x0000ffff0000ffffU;

	word = (word & bytes) << 8 | (word >> 8 & bytes);
	word = (word & pairs) << 16 | (word >> 16 & pairs);
	return word << 32 | word >> 32;
}

enum slat_result {
	SLAT_OK,
	/* The tree already allowed the access, and nothing changed. */
	SLAT_SPURIOUS,
	/* Another thread owns an entry on the way. Nothing is wrong: call again. */
	SLAT_RETRY,
	SLAT_NOT_MAPPED,
	/* The access needs a permission that was not granted. */
	SLAT_DENIED,
	/* The guest page is mapped to another host page, or with another type. Unmap it first. */
	SLAT_OCCUPIED,
	/* The tree is retired, and takes no new entries. */
	SLAT_RETIRED,
	/* The worker's cache ran dry. Fill it outside the lock, and call again. */
	SLAT_NO_TABLES,
	/* The host's allocator failed. */
	SLAT_NO_MEMORY,
	/* The address lies in no slot: emulate the access. */
	SLAT_MMIO,
	/* The host is still fetching the page. Call again once it has it. */
	SLAT_NOT_YET,
	/* The host has no page at this address, and will have none. */
	SLAT_NO_HOST_PAGE,
	/* The host's swap file let it down. */
	SLAT_SWAP_FULL,
	SLAT_SWAP_WRITE_FAILED,
	SLAT_SWAP_READ_FAILED,
	/* A checker found something wrong. */
	SLAT_CORRUPT,

	/* From here on, an argument was refused and nothing changed. */
	SLAT_MISALIGNED = 32,
	SLAT_EMPTY_RANGE,
	SLAT_RANGE_WRAPS,
	SLAT_GPA_TOO_LARGE,
	SLAT_HPA_TOO_LARGE,
	SLAT_BAD_PERMISSIONS,
	SLAT_BAD_ACCESS,
	SLAT_BAD_MEMORY_TYPE,
	SLAT_BAD_LEVEL,
	SLAT_BAD_FLAGS,
	SLAT_BAD_STRUCT_SIZE,
	SLAT_BAD_FORMAT,
	SLAT_BAD_HOST,
	SLAT_BAD_TABLE_SIZE,
	SLAT_NOT_RETIRED,
	SLAT_IN_USE,
	SLAT_SLOTS_OVERLAP,
	SLAT_TOO_MANY_SLOTS,
	SLAT_SLOT_BUSY,
	SLAT_OUTSIDE_SLOT,
	SLAT_ALREADY_LOGGING,
	SLAT_NOT_LOGGING,
	SLAT_NO_DIRTY_BIT,
	SLAT_NOT_INVALIDATING,
	SLAT_AREAS_OVERLAP,
	SLAT_OUTSIDE_AREA,
	SLAT_BAD_EVENT,
	SLAT_BAD_DIRECTORY,
	SLAT_LIMIT_TOO_LOW,
	SLAT_NO_SWAP,
	SLAT_NOT_PINNED,
	SLAT_BAD_RATIO,
	SLAT_BAD_PAGE_SIZE,
	SLAT_BAD_ADDRESS_WIDTH,
	SLAT_BAD_VMID,
};

/* One line of English that names the cause. Never NULL. */
const char *slat_result_text(enum slat_result result);

#endif
