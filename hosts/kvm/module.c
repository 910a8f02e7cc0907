/* SPDX-License-Identifier: GPL-2.0-only */
/* How to tell a loaded kvm.ko from Linux's: in sysfs, and in the kernel's log. */
#include "module.h"

#include <linux/module.h>

#include <slat/version.h>

static bool is_slat = true;
module_param_named(slat, is_slat, bool, 0444);

void slat_kvm_announce(void)
{
	pr_info("kvm: slat %d.%d.%d is loaded\n", SLAT_VERSION_MAJOR, SLAT_VERSION_MINOR,
		SLAT_VERSION_PATCH);
}
