/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What modinfo shows, linked into all three modules. Each needs the version: DKMS takes a module
 * without one for a copy of Linux's own, and does not install it.
 */
#include <linux/module.h>

#include <slat/version.h>

#define DOTTED(major, minor, patch) __stringify(major) "." __stringify(minor) "." __stringify(patch)

MODULE_VERSION(DOTTED(SLAT_VERSION_MAJOR, SLAT_VERSION_MINOR, SLAT_VERSION_PATCH));
MODULE_INFO(slat, "Y");
MODULE_INFO(slat_linux, SLAT_KVM_LINUX_VERSION);
