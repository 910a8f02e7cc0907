/* SPDX-License-Identifier: MIT */
/* Files behind a guest's memory. */
#ifndef SUPPORT_FILES_H
#define SUPPORT_FILES_H

#include "ram.h"

/* A block device, because the lab's only file system has no storage behind its cache. */
struct disk {
	/* Through the page cache, and past it. */
	int fd, direct_fd;
	unsigned long id;
};

struct disk disk_create(size_t pages);
uint64_t disk_reads(const struct disk *disk);
/* Fails unless the disk itself holds what the model does. */
void expect_on_disk(const struct disk *disk, const struct ram *ram);

/* All of it is a hole. */
int shared_memory_create(size_t pages);

/* A new mapping in small pages, in place of the old. @sharing is MAP_SHARED or MAP_PRIVATE. */
void memory_map_file(void *host, size_t size, int fd, int sharing);
void ram_map_file(const struct ram *ram, int fd, int sharing);
/* Leaves the slot's data in the cache of a new shared memory, with no PTE. Returns that. */
int ram_restore_from_cache(struct ram *ram, int sharing);

#endif
