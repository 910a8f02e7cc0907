/* SPDX-License-Identifier: MIT */
/* Which VMs are a process's. */
#ifndef CLI_STAT_PROCESS_H
#define CLI_STAT_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

/* The process that has this thread; every process has one with its own id. Fails if none does. */
pid_t process_of(pid_t thread);

/* @folder is the VM's in debugfs, and has the id of its @maker in its name. */
bool process_has_vm(pid_t process, const char *folder, pid_t maker);

#endif
