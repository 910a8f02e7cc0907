/* SPDX-License-Identifier: MIT */
#include <stddef.h>

#include "rows/row.h"

extern const struct row fault_row, fault_2_threads_row, fault_random_row, lookup_row, split_row,
	protect_row, clear_dirty_row, mask_full_row, mask_sparse_row, unmap_row, teardown_row,
	merge_row, vm_fault_2_threads_row;

const struct row *const rows[] = {
	&fault_row,
	&fault_2_threads_row,
	&fault_random_row,
	&lookup_row,
	&split_row,
	&protect_row,
	&clear_dirty_row,
	&mask_full_row,
	&mask_sparse_row,
	&unmap_row,
	&teardown_row,
	&merge_row,
	&vm_fault_2_threads_row,
	NULL,
};
