/* SPDX-License-Identifier: MIT */
/* One line for what a VM did between two samples. */
#ifndef CLI_STAT_PRINT_H
#define CLI_STAT_PRINT_H

#include "sample.h"

typedef void print_interval(const struct subject *subject, const struct vm_sample *before,
			    const struct vm_sample *after);

/* It puts headings above the first row, and on a terminal above each screenful. */
print_interval print_table_row;
print_interval print_json_line;

#endif
