/* SPDX-License-Identifier: MIT */
ram_start = 2048M;
/* The SBI firmware lies below. */
image_start = ram_start + 2M;
INCLUDE runtime/image.ld
