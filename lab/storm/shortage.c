// SPDX-License-Identifier: MIT
#include "shortage.h"

#include <errno.h>
#include <limits.h>
#include <linux/kvm.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "counts.h"
#include "harness/bitmap.h"
#include "harness/sysfs.h"
#include "support/failures.h"

#define PERCENT 5
#define NO_PAGE SIZE_MAX

static size_t lost_page = NO_PAGE;

void start_shortage(void)
{
	/*
	 * Linux links these two in this order, with no allocator between them. A failure in the
	 * host's own page fault ends the guest, and one in vmalloc() dumps the stack.
	 */
	failures_aim_at_kvm("handle_mm_fault", "__vmalloc_node_range_noprof");
	sysfs_write("/proc/thread-self/make-it-fail", "1");
	sysfs_write(PAGE_FAILURES "times", "%d", INT_MAX);
	sysfs_write(SLAB_FAILURES "times", "%d", INT_MAX);
	sysfs_write(PAGE_FAILURES "probability", "%d", PERCENT);
	sysfs_write(SLAB_FAILURES "probability", "%d", PERCENT);
}

void stop_shortage(void)
{
	sysfs_write(PAGE_FAILURES "probability", "0");
	sysfs_write(SLAB_FAILURES "probability", "0");
	counts[FAILED_PAGES] = INT_MAX - sysfs_read_number(PAGE_FAILURES "times", "");
	counts[FAILED_OBJECTS] = INT_MAX - sysfs_read_number(SLAB_FAILURES "times", "");
}

void lose_dirty_bit(size_t page)
{
	lost_page = page;
}

static enum count retries_of(unsigned long request)
{
	if (request == KVM_RUN)
		return RETRIED_RUNS;
	return request == KVM_SET_USER_MEMORY_REGION ? RETRIED_SLOT_CHANGES : RETRIED_OTHER_CALLS;
}

/* Takes the place of libc's, so that the harness, which ends at any error, needs no change. */
int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;
	void *argument;
	long result;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);

	while ((result = syscall(SYS_ioctl, fd, request, argument)) < 0 && errno == ENOMEM)
		counts[retries_of(request)]++;
	if (lost_page != NO_PAGE && request == KVM_GET_DIRTY_LOG)
		bitmap_clear(((struct kvm_dirty_log *)argument)->dirty_bitmap, lost_page);
	return (int)result;
}
