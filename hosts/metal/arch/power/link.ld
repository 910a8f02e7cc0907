/* SPDX-License-Identifier: MIT */
ram_start = 0;
image_start = 0;
INCLUDE runtime/image.ld
