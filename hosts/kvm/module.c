/* SPDX-License-Identifier: GPL-2.0-only */
/* How to tell this kvm.ko from Linux's: by modinfo, and in sysfs once it is loaded. */
#include <linux/module.h>

#include "table.h"

static bool is_slat = true;
module_param_named(slat, is_slat, bool, 0444);
MODULE_INFO(slat, "Y");
