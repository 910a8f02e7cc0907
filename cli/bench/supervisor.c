// SPDX-License-Identifier: MIT
#include "supervisor.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fail.h"

/* Passes signals on to @child until it ends, and returns its status. */
static int supervise(pid_t child, const sigset_t *signals)
{
	int status;

	while (!must(waitpid(child, &status, WNOHANG))) {
		int received = sigwaitinfo(signals, NULL);

		if (received > 0 && received != SIGCHLD)
			kill(child, received);
	}
	return status;
}

void continue_in_child(void (*clean_up)(void *context), void *context)
{
	sigset_t signals, before;
	pid_t child;
	int status;

	sigfillset(&signals);
	sigdelset(&signals, SIGTSTP);
	sigprocmask(SIG_BLOCK, &signals, &before);
	signal(SIGCHLD, SIG_DFL);
	child = must(fork());
	if (!child) {
		must(prctl(PR_SET_PDEATHSIG, SIGKILL));
		sigprocmask(SIG_SETMASK, &before, NULL);
		return;
	}
	status = supervise(child, &signals);
	clean_up(context);
	_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}
