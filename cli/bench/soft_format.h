/* SPDX-License-Identifier: MIT */
/* The page-table formats that --format can name. */
#ifndef CLI_BENCH_SOFT_FORMAT_H
#define CLI_BENCH_SOFT_FORMAT_H

#include <slat/format.h>

struct soft_format {
	const char *name;
	const struct slat_format *format;
};

/* NULL means the default. An unknown name is refused. */
struct soft_format soft_format_parse(const char *text);

#endif
