/* SPDX-License-Identifier: MIT */
/* The report as one HTML page, which runs no script and loads nothing. */
#ifndef CLI_REPORT_PAGE_H
#define CLI_REPORT_PAGE_H

#include <stdio.h>

#include "comparison.h"

void page_write(FILE *page, const struct comparison *comparisons, size_t count);

#endif
