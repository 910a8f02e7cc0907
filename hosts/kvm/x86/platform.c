/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Whether to scan. If this host is itself a guest, the dirty bits in its nested page tables are its
 * hypervisor's work. Stock KVM on AMD never relies on them, so a hypervisor may get them wrong
 * unnoticed, and a migration would then lose writes.
 *
 * dirty_log_scan always reads as the Y or N that is in effect, so writing back what was read
 * changes nothing.
 */
#include <linux/dmi.h>
#include <linux/module.h>

/* Without CONFIG_HYPERVISOR_GUEST, this includes nothing that it needs. */
#include <asm/hypervisor.h>

#include "arch.h"

#include SLAT_KVM_CPUID_HEADER

#define TCG_SIGNATURE "TCGTCGTCGTCG"

enum platform {
	PLATFORM_UNPROBED,
	PLATFORM_BARE_METAL,
	PLATFORM_KVM,
	PLATFORM_TCG,
	PLATFORM_OTHER,
};

static enum platform probe(void)
{
	/* It can show KVM's signature, to offer KVM's clock. */
	if (dmi_match(DMI_PRODUCT_NAME, "VirtualBox"))
		return PLATFORM_OTHER;
	/* Bochs counts as bare metal. Linux finds VMware even if CPUID hides it. */
	if (!boot_cpu_has(X86_FEATURE_HYPERVISOR))
		return hypervisor_is_type(X86_HYPER_NATIVE) ? PLATFORM_BARE_METAL : PLATFORM_OTHER;
	/* This tries every base: a KVM that offers Hyper-V's interface has its own further up. */
	if (slat_kvm_find_hypervisor(KVM_SIGNATURE))
		return PLATFORM_KVM;
	return slat_kvm_find_hypervisor(TCG_SIGNATURE) ? PLATFORM_TCG : PLATFORM_OTHER;
}

/* A probe can take 512 exits. Threads that race here store the same answer. */
static enum platform platform(void)
{
	static enum platform known;

	if (READ_ONCE(known) == PLATFORM_UNPROBED)
		WRITE_ONCE(known, probe());
	return READ_ONCE(known);
}

static int get_platform(char *text, const struct kernel_param *parameter)
{
	static const char *const names[] = {
		[PLATFORM_BARE_METAL] = "bare-metal",
		[PLATFORM_KVM] = "kvm",
		[PLATFORM_TCG] = "qemu-tcg",
		[PLATFORM_OTHER] = "other-hypervisor",
	};

	return sysfs_emit(text, "%s\n", names[platform()]);
}

/* A tool that reloads KVM may pass every parameter back, this one too. */
static int ignore_value(const char *text, const struct kernel_param *parameter)
{
	return 0;
}

static const struct kernel_param_ops platform_ops = { .set = ignore_value, .get = get_platform };
module_param_cb(runs_on, &platform_ops, NULL, 0444);

/* Negative until the parameter is set. */
static int chosen __read_mostly = -1;

bool slat_kvm_trusts_ad_bits(void)
{
	return platform() != PLATFORM_OTHER;
}

bool slat_kvm_may_age_tables(void)
{
	return platform() == PLATFORM_BARE_METAL || platform() == PLATFORM_TCG;
}

bool slat_kvm_wants_scanning(void)
{
	const int choice = READ_ONCE(chosen);

	return choice < 0 ? slat_kvm_trusts_ad_bits() : choice;
}

static int get_scan(char *text, const struct kernel_param *parameter)
{
	return sysfs_emit(text, "%c\n", slat_kvm_wants_scanning() ? 'Y' : 'N');
}

static const struct kernel_param_ops scan_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = param_set_bint,
	.get = get_scan,
};
module_param_cb(dirty_log_scan, &scan_ops, &chosen, 0644);
__MODULE_PARM_TYPE(dirty_log_scan, "bool");
