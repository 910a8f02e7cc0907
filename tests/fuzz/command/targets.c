/* SPDX-License-Identifier: MIT */
#include "targets.h"

const struct target targets[] = {
	{ "arguments", fuzz_arguments, NULL },
	{ "values", fuzz_values, NULL },
	{ "report", fuzz_report, mutate_json },
	{ "kernel", fuzz_kernel, NULL },
	{},
};
