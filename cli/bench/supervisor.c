// SPDX-License-Identifier: MIT
/*
 * The first process starts a keeper, which starts the worker and cleans up after it. The keeper is
 * outside the shell's job, so that signals to the job miss it. If it is killed itself, the first
 * process cleans up.
 */
#include "supervisor.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fail.h"

/* Passes signals on to @child until it ends, and returns its status. It ends with @parent, if any.
 */
static int supervise(pid_t child, pid_t parent, const sigset_t *signals)
{
	int status;

	while (!must(waitpid(child, &status, WNOHANG))) {
		int received;

		if (parent && getppid() != parent)
			kill(child, SIGKILL);
		received = sigwaitinfo(signals, NULL);
		if (received > 0 && received != SIGCHLD)
			kill(child, received);
	}
	return status;
}

/* As fork(). The child gets the signal @on_orphaned when its parent ends. */
static pid_t fork_tied(int on_orphaned)
{
	const pid_t parent = getpid(), child = must(fork());

	if (!child) {
		must(prctl(PR_SET_PDEATHSIG, on_orphaned));
		if (getppid() != parent)
			raise(on_orphaned);
	}
	return child;
}

__attribute__((noreturn)) static void exit_as(int status)
{
	_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

void continue_in_child(void (*clean_up)(void))
{
	const pid_t first = getpid(), job = getpgrp();
	sigset_t signals, before;
	pid_t keeper, worker;
	int status, alive[2];

	sigfillset(&signals);
	sigdelset(&signals, SIGTSTP);
	sigprocmask(SIG_BLOCK, &signals, &before);
	signal(SIGCHLD, SIG_DFL);
	must(pipe(alive));
	keeper = fork_tied(SIGCHLD);
	if (keeper) {
		close(alive[1]);
		status = supervise(keeper, 0, &signals);
		/* The pipe closes once the worker can change nothing more. */
		if (WIFSIGNALED(status) && !must(read(alive[0], &(char){ 0 }, 1)))
			clean_up();
		exit_as(status);
	}
	must(setpgid(0, 0));
	worker = fork_tied(SIGKILL);
	if (worker) {
		status = supervise(worker, first, &signals);
		clean_up();
		exit_as(status);
	}
	must(setpgid(0, job));
	sigprocmask(SIG_SETMASK, &before, NULL);
}
