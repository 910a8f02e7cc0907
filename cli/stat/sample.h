/* SPDX-License-Identifier: MIT */
/* The statistics of a process's VMs at one moment. */
#ifndef CLI_STAT_SAMPLE_H
#define CLI_STAT_SAMPLE_H

#include <stdbool.h>
#include <sys/types.h>

#include "host/kvm_debugfs.h"
#include "host/kvm_module.h"

#define EVENT_KINDS 10
#define PAGE_SIZES 3

struct event_kind {
	/* KVM's name for its counter. */
	const char *name;
	/* NULL if only JSON has it. */
	const char *heading;
};

struct page_size {
	/* KVM's name for the count of such pages. */
	const char *name;
	const char *heading;
	uint64_t bytes;
};

extern const struct event_kind event_kinds[EVENT_KINDS];
extern const struct page_size page_sizes[PAGE_SIZES];

/* What is being watched. */
struct subject {
	pid_t process;
	enum kvm_module module;
	struct path debugfs;
};

struct vm_sample {
	/* The one that the process got for the VM. A later VM may get it too, but not the inode. */
	unsigned int descriptor;
	ino_t inode;
	double seconds;
	/* Since the VM was made, over all of its vCPUs. */
	uint64_t events[EVENT_KINDS];
	uint64_t pages[PAGE_SIZES];
	uint64_t nx_splits;
	/* Only on slat. */
	struct kvm_tables tables;
};

struct sample {
	struct vm_sample *vms;
	size_t count;
};

/* Ends the process unless there is such a process or thread, and KVM's statistics can be read. */
struct subject subject_find(const char *sysfs, pid_t id);

/* VMs that are in @earlier stay the process's, even once their threads have ended. */
struct sample sample_take(const struct subject *subject, const struct sample *earlier);
void sample_release(struct sample *sample);

/* The same VM in another sample, or NULL. */
const struct vm_sample *sample_find(const struct sample *sample, const struct vm_sample *vm);

double events_a_second(const struct vm_sample *before, const struct vm_sample *after, size_t kind);

/* Prints one line for what a VM did between two samples. */
typedef void print_interval(const struct subject *subject, const struct vm_sample *before,
			    const struct vm_sample *after);

/* It puts headings above the first row, and on a terminal above each screenful. */
print_interval print_table_row;
print_interval print_json_line;

/* The process that has this thread; every process has one with its own id. Fails if none does. */
pid_t process_of(pid_t thread);

/* @folder is the VM's in debugfs, and has the id of its @maker in its name. */
bool process_has_vm(pid_t process, const char *folder, pid_t maker);

#endif
