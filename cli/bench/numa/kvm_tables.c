// SPDX-License-Identifier: MIT
#include "kvm_tables.h"

#include <unistd.h>

#include "fail.h"
#include "host/kvm_debugfs.h"

void kvm_tables_check(void)
{
	kvm_debugfs(SYSFS);
}

static struct kvm_tables tables_of(int vm_fd)
{
	struct path folder = make_path("%s/%d-%d", kvm_debugfs(SYSFS).text, getpid(), vm_fd);
	struct kvm_tables tables;

	if (!kvm_read_tables(folder.text, &tables))
		fail("the VM's tables are not in %s; run outside any PID namespace", folder.text);
	return tables;
}

uint64_t kvm_tables_linked(int vm_fd)
{
	return tables_of(vm_fd).linked;
}

uint64_t kvm_tables_remote(int vm_fd)
{
	return tables_of(vm_fd).remote;
}
