/* SPDX-License-Identifier: MIT */
#include <stddef.h>

#include "rows/row.h"

extern const struct row fault_row, fault_2_threads_row, fault_random_row, fault_resident_row,
	lookup_row, split_row, protect_row, clear_dirty_row, mask_full_row, mask_sparse_row,
	unmap_row, teardown_row, merge_row, vm_fault_2_threads_row, age_page_row,
	age_range_dense_row, age_range_sparse_row, age_idle_row, age_batch_row, harvest_clean_row,
	harvest_dirty_row, harvest_idle_row, harvest_sparse_row;

const struct row *const rows[] = {
	&fault_row,
	&fault_2_threads_row,
	&fault_random_row,
	&fault_resident_row,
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
	&age_page_row,
	&age_range_dense_row,
	&age_range_sparse_row,
	&age_idle_row,
	&age_batch_row,
	&harvest_clean_row,
	&harvest_dirty_row,
	&harvest_idle_row,
	&harvest_sparse_row,
	NULL,
};
