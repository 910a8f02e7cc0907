/* SPDX-License-Identifier: MIT */
/* A row is one timed job. To add one, write a file here and name it in rows.c. */
#ifndef BENCH_ROWS_ROW_H
#define BENCH_ROWS_ROW_H

#include <stddef.h>

#include "check.h"
#include "guest.h"
#include "peer.h"

/* For a row that cleans pages. */
#define UNLIKE_IF_KVM_REPORTS                                                                      \
	(KVM_REPORTS_PAGES ? "the module reports dirty pages at unmap, outside this time" : NULL)

struct row {
	const char *name;
	/* The least that KVM's time over the library's, and over the module's, should be; or 0. */
	double library_floor;
	double module_floor;
	/*
	 * The side's time is mostly locked instructions, whose cost is the CPU's. If it misses its
	 * floor, it must come close to a bare loop of them instead.
	 */
	bool library_is_atomic;
	bool module_is_atomic;
	/* What the kvm column times instead of KVM's code, or NULL. */
	const char *baseline;
	/* How the sides' calls or jobs differ, or NULL if the row compares like with like. */
	const char *unlike;
	/* Stands in for the library, if it is not NULL. */
	const struct side *library;
	/* Time it by the wall clock. One thread is timed only while it runs. */
	bool has_threads;
	/* It takes so long that by default it sits out every other round. */
	bool is_slow;
	/* Its time for each page should not depend on the size of the guest. */
	bool scales;

	/* Each pass runs these on a new guest, and times only run(). prepare() is optional. */
	void (*prepare)(struct guest *guest);
	void (*run)(struct guest *guest);
	void (*check)(struct guest *guest);
};

/* Ends with NULL. */
extern const struct row *const rows[];

#endif
