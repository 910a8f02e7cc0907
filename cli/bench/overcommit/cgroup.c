// SPDX-License-Identifier: MIT
#include "cgroup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "bench/supervisor.h"
#include "fail.h"
#include "harness/sysfs.h"
#include "host/path.h"

#define PERMISSION_REMEDY "run as root, or name a cgroup that is delegated to you with --cgroup"

/* It leaves room for a file's name. */
static char own[PATH_MAX - NAME_MAX];

static struct path file(const char *name)
{
	return make_path("%s/%s", own, name);
}

static void make(const char *parent)
{
	struct statfs system;

	if (statfs(parent, &system))
		fail("cannot use '%s': %m; name a cgroup with --cgroup", parent);
	if (system.f_type != CGROUP2_SUPER_MAGIC)
		fail("'%s' is not a cgroup of version 2; mount cgroup2, and name it with --cgroup",
		     parent);
	if (snprintf(own, sizeof(own), "%s/slat-overcommit-XXXXXX", parent) >= (int)sizeof(own))
		refuse("--cgroup is too long; name it by a shorter path");
	if (!mkdtemp(own))
		fail("cannot make a cgroup in '%s': %m; " PERMISSION_REMEDY, parent);
}

static void join(const char *parent)
{
	int members;

	if (access(file("memory.max").text, F_OK))
		fail("'%s' gives its children no memory controller; write +memory to its cgroup.subtree_control",
		     parent);
	members = open(file("cgroup.procs").text, O_WRONLY | O_CLOEXEC);
	if (members < 0 || write(members, "0", 1) != 1)
		fail("cannot move into a cgroup in '%s': %m; " PERMISSION_REMEDY, parent);
	close(members);
}

static void remove_own(void)
{
	const bool killed = !access(file("memory.events").text, R_OK) &&
			    sysfs_read_number(file("memory.events").text, "oom_kill ");

	if (rmdir(own))
		fail("cannot remove %s: %m; remove it with rmdir", own);
	if (killed)
		fail("Linux could not swap enough out, and killed the run; raise --limit, or the memory.swap.max of the cgroups above");
}

void cgroup_enter_own(const char *parent)
{
	make(parent);
	continue_in_child(remove_own);
	join(parent);
}

void cgroup_set_limit(uint64_t bytes)
{
	sysfs_write(file("memory.max").text, "%" PRIu64, bytes);
}

void cgroup_lift_limit(void)
{
	sysfs_write(file("memory.max").text, "max");
}

uint64_t cgroup_bytes_used(void)
{
	return sysfs_read_number(file("memory.current").text, "");
}

uint64_t cgroup_refaults(void)
{
	return sysfs_read_number(file("memory.stat").text, "workingset_refault_anon ");
}
