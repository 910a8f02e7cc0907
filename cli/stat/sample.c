// SPDX-License-Identifier: MIT
#include "sample.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fail.h"
#include "harness/paging.h"
#include "host/clock.h"

const struct event_kind event_kinds[EVENT_KINDS] = {
	{ "exits", "exits" },	   { "halt_exits", NULL },
	{ "io_exits", NULL },	   { "mmio_exits", NULL },
	{ "pf_taken", "faults" },  { "pf_fixed", "fixed" },
	{ "pf_fast", "lockless" }, { "pf_spurious", NULL },
	{ "pf_emulate", NULL },	   { "remote_tlb_flush", "flushes" },
};

const struct page_size page_sizes[PAGE_SIZES] = {
	{ "pages_4k", "4KiB", SIZE_4K },
	{ "pages_2m", "2MiB", SIZE_2M },
	{ "pages_1g", "1GiB", SIZE_1G },
};

struct subject subject_find(const char *sysfs, pid_t id)
{
	struct subject subject = { .process = process_of(id), .module = kvm_module_loaded(sysfs) };

	subject.debugfs = kvm_debugfs(sysfs);
	/*
	 * KVM has each statistic for the whole host as well. With this one, the youngest, a file
	 * that a VM's folder lacks can only mean that the VM is just being made or destroyed.
	 */
	if (access(make_path("%s/pf_taken", subject.debugfs.text).text, F_OK))
		fail("KVM has no statistic 'pf_taken'; use the KVM of Linux 6.2 or later");
	return subject;
}

/* False if the VM has ended. */
static bool read_vm(const struct subject *subject, const char *folder, struct vm_sample *vm)
{
	vm->seconds = seconds_now();
	for (size_t i = 0; i < EVENT_KINDS; i++)
		if (!kvm_read_count(folder, event_kinds[i].name, &vm->events[i]))
			return false;
	for (size_t i = 0; i < PAGE_SIZES; i++)
		if (!kvm_read_count(folder, page_sizes[i].name, &vm->pages[i]))
			return false;
	return kvm_read_count(folder, "nx_lpage_splits", &vm->nx_splits) &&
	       (subject->module != KVM_MODULE_SLAT || kvm_read_tables(folder, &vm->tables));
}

static int is_vm_folder(const struct dirent *file)
{
	return !fnmatch("+([0-9])-+([0-9])", file->d_name, FNM_EXTMATCH);
}

static ino_t inode_of(const char *folder)
{
	struct stat status;

	return stat(folder, &status) ? 0 : status.st_ino;
}

static void add_if_ours(struct sample *sample, const struct subject *subject,
			const struct sample *earlier, const struct dirent *file)
{
	struct path folder = make_path("%s/%s", subject->debugfs.text, file->d_name);
	char *dash;
	pid_t maker = (pid_t)strtol(file->d_name, &dash, 10);
	struct vm_sample vm = {
		.descriptor = (unsigned int)strtoul(dash + 1, NULL, 10),
		.inode = inode_of(folder.text),
	};

	if (!sample_find(earlier, &vm) && !process_has_vm(subject->process, folder.text, maker))
		return;
	/* If the name has passed to a new VM meanwhile, the figures are a mixture. */
	if (!read_vm(subject, folder.text, &vm) || inode_of(folder.text) != vm.inode)
		return;
	sample->vms = must_have(reallocarray(sample->vms, sample->count + 1, sizeof(vm)));
	sample->vms[sample->count++] = vm;
}

struct sample sample_take(const struct subject *subject, const struct sample *earlier)
{
	struct dirent **files;
	int count = scandir(subject->debugfs.text, &files, is_vm_folder, versionsort);
	struct sample sample = {};

	/* KVM has been unloaded, so its VMs have ended. */
	if (count < 0 && errno == ENOENT)
		return sample;
	must_succeed(count, subject->debugfs.text);
	for (int i = 0; i < count; i++) {
		add_if_ours(&sample, subject, earlier, files[i]);
		free(files[i]);
	}
	free(files);
	return sample;
}

void sample_release(struct sample *sample)
{
	free(sample->vms);
}

const struct vm_sample *sample_find(const struct sample *sample, const struct vm_sample *vm)
{
	for (size_t i = 0; i < sample->count; i++)
		if (sample->vms[i].inode == vm->inode &&
		    sample->vms[i].descriptor == vm->descriptor)
			return &sample->vms[i];
	return NULL;
}

double events_a_second(const struct vm_sample *before, const struct vm_sample *after, size_t kind)
{
	/* Root can set a counter back to zero. */
	uint64_t start = before->events[kind] <= after->events[kind] ? before->events[kind] : 0;

	return (double)(after->events[kind] - start) / (after->seconds - before->seconds);
}
