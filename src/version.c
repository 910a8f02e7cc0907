/* SPDX-License-Identifier: MIT */
#include <slat/version.h>

unsigned int slat_version(void)
{
	return SLAT_VERSION_NUMBER;
}
