/* SPDX-License-Identifier: MIT */
/* One vCPU writes to every page of an empty guest, in order. */
#include "rows/row.h"

const struct row fault_row = {
	.name = "fault",
	.library_floor = 3,
	.module_floor = 2,
	.library_is_atomic = true,
	.module_is_atomic = true,
	.scales = true,
	.run = guest_fault_in_small,
	.check = check_faulted_in,
};
