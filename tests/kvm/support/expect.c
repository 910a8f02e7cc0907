// SPDX-License-Identifier: MIT
#include "expect.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fail.h"
#include "harness/vcpu.h"
#include "routines.h"

#define NAP_MICROSECONDS 10000

void expect_true_at(const char *where, const char *what, bool condition)
{
	if (!condition)
		fail("%s: not true: %s", where, what);
}

void expect_equal_at(const char *where, const char *what, int64_t actual, int64_t expected)
{
	if (actual != expected)
		fail("%s: %s is %ld, not %ld", where, what, actual, expected);
}

void vm_warm_up(struct vm *vm)
{
	vcpu_call(vm->vcpus, guest_checksum, SYSTEM_GPA, vm->system->pages);
}

void expect_leaves_at(const char *where, struct vm *vm, int64_t small, int64_t huge, int64_t giant)
{
	int64_t pages_4k, pages_2m, pages_1g;

	vm_warm_up(vm);
	pages_4k = vm_stat(vm, "pages_4k") - (int64_t)vm->system->pages;
	pages_2m = vm_stat(vm, "pages_2m");
	pages_1g = vm_stat(vm, "pages_1g");
	if (pages_4k != small || pages_2m != huge || pages_1g != giant)
		fail("%s: leaves of 4K/2M/1G are %ld/%ld/%ld, not %ld/%ld/%ld", where, pages_4k,
		     pages_2m, pages_1g, small, huge, giant);
}

void note(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	putchar('[');
	vprintf(format, arguments);
	fputs("] ", stdout);
	va_end(arguments);
}

bool child_succeeded(pid_t child)
{
	int status;

	must(waitpid(child, &status, 0));
	if (WIFSIGNALED(status))
		note("%s", WTERMSIG(status) == SIGALRM ? "timed out" : strsignal(WTERMSIG(status)));
	return status == 0;
}

bool nap_before(double deadline)
{
	usleep(NAP_MICROSECONDS);
	return seconds_now() < deadline;
}
