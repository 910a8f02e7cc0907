// SPDX-License-Identifier: MIT
#include "sample.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "fail.h"
#include "harness/sysfs.h"
#include "host/kvm_debugfs.h"

/* Signal 0 is never sent. Unlike /proc under hidepid, it tells of other users' threads. */
static bool exists(pid_t thread)
{
	return !kill(thread, 0) || errno == EPERM;
}

pid_t process_of(pid_t thread)
{
	struct path status = make_path("/proc/%d/status", thread);

	if (!exists(thread))
		fail("there is no process %d; give the id of a VM's process, as from 'pgrep qemu'",
		     thread);
	if (eaccess(status.text, R_OK))
		fail("cannot read %s: %m; run as root, with /proc mounted", status.text);
	return (pid_t)sysfs_read_number(status.text, "Tgid:");
}

/* A living thread that has run one of the VM's vCPUs, or 0. */
static pid_t find_runner(const char *folder)
{
	DIR *files = opendir(folder);
	pid_t runner = 0;

	if (!files)
		return 0;
	for (const struct dirent *file; !runner && (file = readdir(files));) {
		uint64_t id;

		if (file->d_type != DT_REG && !strncmp(file->d_name, "vcpu", strlen("vcpu")) &&
		    kvm_read_count(folder, make_path("%s/pid", file->d_name).text, &id) && id &&
		    id <= INT_MAX && exists((pid_t)id))
			runner = (pid_t)id;
	}
	closedir(files);
	return runner;
}

/* The maker is the last resort: it may have ended, and its id have gone to another process. */
bool process_has_vm(pid_t process, const char *folder, pid_t maker)
{
	pid_t runner = find_runner(folder);

	return !access(make_path("/proc/%d/task/%d", process, runner ? runner : maker).text, F_OK);
}
