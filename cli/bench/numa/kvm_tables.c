// SPDX-License-Identifier: MIT
#include "kvm_tables.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "fail.h"
#include "harness/sysfs.h"
#include "results/words.h"

#define DEBUGFS "/sys/kernel/debug"

void kvm_tables_check(void)
{
	if (access(DEBUGFS "/kvm", X_OK))
		fail("cannot read " DEBUGFS
		     "/kvm: %m; run as root, after 'mount -t debugfs none " DEBUGFS "'");
}

static struct words file_of(int vm_fd, const char *name)
{
	struct words path = say(DEBUGFS "/kvm/%d-%d/%s", getpid(), vm_fd, name);

	if (access(path.text, R_OK))
		fail("cannot read %s: %m; run as root, outside any PID namespace", path.text);
	return path;
}

/* Each line has a node, and its tables. */
uint64_t kvm_tables_linked(int vm_fd)
{
	FILE *file = must_have(fopen(file_of(vm_fd, "tables_by_node").text, "re"));
	uint64_t sum = 0;

	for (char line[64]; fgets(line, sizeof(line), file);)
		sum += strtoull(line + strcspn(line, " "), NULL, 10);
	fclose(file);
	return sum;
}

uint64_t kvm_tables_remote(int vm_fd)
{
	return sysfs_read_number(file_of(vm_fd, "remote_tables").text, "");
}
