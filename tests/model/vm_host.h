/* SPDX-License-Identifier: MIT */
/* What only a VM asks of its host: modes, waits, and the pages behind host addresses. */
#ifndef TESTS_VM_HOST_H
#define TESTS_VM_HOST_H

#include <slat/host.h>

/* Host addresses start here. At first they are backed by writable base pages. */
#define HOST (UINT64_C(0x7e) << 40)
#define HOST_BYTES (UINT64_C(1) << 40)

/* A host range with contiguous pages of its own. It hides the older areas that it overlaps. */
struct area {
	uint64_t hva;
	uint64_t bytes;
	/* The size of its pages, except where an edge or a newer area cuts one. */
	unsigned int level;
	bool read_only;
	/* find_resident_pages() leaves it out. */
	bool absent;
	/* What find_page() returns. */
	enum slat_result result;
	/* The host address of its first page. */
	uint64_t hpa;
	/* find_page() copies this read-only area for a write, in pages of copy_level. */
	bool copy_on_write;
	unsigned int copy_level;
	/* In such a copy, where the original lies. Otherwise 0. */
	uint64_t original;
};

struct vm_host {
	/* Runs at the start of find_page(). */
	void (*before_look_up)(uint64_t hva, unsigned int flags);
	/* Runs once find_page() has its answer. */
	void (*after_look_up)(void);
	/* Runs at the end of find_resident_pages(). */
	void (*amend_run)(uint64_t hva, struct slat_page_run *run);
	/* Runs after each leave(). */
	void (*after_leave)(void);
	/* find_page() leaves the node as it was preset. */
	bool hides_nodes;
};

extern struct vm_host vm_host;

/* Forgets every area, and fills in @host's callbacks for vm.h. Each of them is a step. */
void vm_host_start(struct slat_host *host);

/* Backs the range with new pages. The caller sees to any invalidation. */
struct area *back(uint64_t hva, uint64_t bytes, unsigned int level);
/* Gives the area other pages again. */
void renew(struct area *area);
/* find_page(), without a trace. @page is filled in whatever the result. */
enum slat_result host_page_at(uint64_t hva, struct slat_host_page *page);
/* The page that @hva was copied from, for as long as the guest has not written the copy; or 0. */
uint64_t identical_page(uint64_t hva);
void note_host_page_written(uint64_t hva);

#endif
