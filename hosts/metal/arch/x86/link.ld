/* SPDX-License-Identifier: MIT */
ram_start = 0;
image_start = 1M;
INCLUDE runtime/image.ld
