/* SPDX-License-Identifier: MIT */
ram_start = 1024M;
/* Where a Linux image with no header is loaded. */
image_start = ram_start + 512K;
INCLUDE runtime/image.ld
