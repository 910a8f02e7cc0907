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

/*
 * KVM_SET_SREGS succeeds, on stock KVM too, if there is no memory for nested state. It leaves
 * EFER.SVME clear, and the guest would die at its first VMRUN.
 */
static bool lost_efer(int fd, const struct kvm_sregs *wanted)
{
	struct kvm_sregs found;

	return !syscall(SYS_ioctl, fd, KVM_GET_SREGS, &found) ? found.efer != wanted->efer
							      : errno == ENOMEM;
}

static bool ran_out_of_memory(int fd, unsigned long request, void *argument, long result)
{
	if (result < 0)
		return errno == ENOMEM;
	return request == KVM_SET_SREGS && lost_efer(fd, argument);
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

	for (;; counts[retries_of(request)]++) {
		result = syscall(SYS_ioctl, fd, request, argument);
		if (!ran_out_of_memory(fd, request, argument, result))
			break;
	}
	if (lost_page != NO_PAGE && request == KVM_GET_DIRTY_LOG)
		bitmap_clear(((struct kvm_dirty_log *)argument)->dirty_bitmap, lost_page);
	return (int)result;
}
