// SPDX-License-Identifier: MIT
#include "files.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fail.h"
#include "harness/sysfs.h"
#include "routines.h"

struct disk disk_create(size_t pages)
{
	struct disk disk = { .id = sysfs_read_number("/sys/class/zram-control/hot_add", "") };
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/block/zram%lu/disksize", disk.id);
	sysfs_write(path, "%lu", pages * SIZE_4K);
	snprintf(path, sizeof(path), "/dev/zram%lu", disk.id);
	disk.fd = must_succeed(open(path, O_RDWR), path);
	disk.direct_fd = must_succeed(open(path, O_RDWR | O_DIRECT), path);
	return disk;
}

uint64_t disk_reads(const struct disk *disk)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/block/zram%lu/stat", disk->id);
	return sysfs_read_number(path, "");
}

void expect_on_disk(const struct disk *disk, const struct ram *ram)
{
	const size_t size = ram->pages * SIZE_4K;
	void *stored = memory_map(size, BACKING_SMALL);

	expect_equal(pread(disk->direct_fd, stored, size, 0), size);
	for (size_t page = 0; page < ram->pages; page++)
		expect_equal(*(uint64_t *)(stored + page * SIZE_4K + GUEST_WORD_OFFSET),
			     ram->words[page]);
	memory_unmap(stored, size);
}

int shared_memory_create(size_t pages)
{
	const int fd = must(memfd_create("guest", 0));

	must(ftruncate(fd, (off_t)(pages * SIZE_4K)));
	return fd;
}

void memory_map_file(void *host, size_t size, int fd, int sharing)
{
	expect(mmap(host, size, PROT_READ | PROT_WRITE, sharing | MAP_FIXED, fd, 0) == host);
	must(madvise(host, size, MADV_NOHUGEPAGE));
}

void ram_map_file(const struct ram *ram, int fd, int sharing)
{
	memory_map_file(ram_host(ram, 0), ram->pages * SIZE_4K, fd, sharing);
}

int ram_restore_from_cache(struct ram *ram, int sharing)
{
	const int fd = shared_memory_create(ram->pages);

	ram_map_file(ram, fd, MAP_SHARED);
	ram_fill_from_host(ram);
	ram_map_file(ram, fd, sharing);
	return fd;
}
