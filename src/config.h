/* SPDX-License-Identifier: MIT */
/* Reading and filling in the structs that carry their own size. */
#ifndef SLAT_SRC_CONFIG_H
#define SLAT_SRC_CONFIG_H

#include <slat/host.h>

/*
 * Fields that an older caller lacks become zero. A newer caller's struct is accepted as long as
 * the fields that this version does not know are zero.
 */
enum slat_result slat_config_copy(void *copy, size_t copy_size, const void *config);

/* Fills in the fields that both the caller and this version know, and sets the size to theirs. */
enum slat_result slat_stats_copy(void *stats, const void *all, size_t all_size);

/* Also checks that the callbacks for memory are there. */
enum slat_result slat_host_copy(struct slat_host *copy, const struct slat_host *host);

#endif
