// SPDX-License-Identifier: MIT
#include "kvm_parameters.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/sysfs.h"
#include "host/kvm_module.h"
#include "results/results.h"

#define NX_RULE "kvm.nx_huge_pages"
#define EAGER_SPLIT "kvm.eager_page_split"

/* Those that can change what a run measures. */
static const char *const recorded[] = {
	"kvm.tdp_mmu",
	NX_RULE,
	"kvm.nx_huge_pages_recovery_ratio",
	"kvm.nx_huge_pages_recovery_period_ms",
	EAGER_SPLIT,
	"kvm_intel.ept",
	"kvm_intel.eptad",
	"kvm_intel.pml",
	"kvm_amd.npt",
	"kvm_amd.pml",
};

static const char *needed_parameter(enum experiment experiment)
{
	return experiment == EXPERIMENT_EXECUTE ? NX_RULE : EAGER_SPLIT;
}

static bool needs_it_on(enum experiment experiment, enum split split)
{
	return experiment == EXPERIMENT_EXECUTE || split == SPLIT_EAGER;
}

static void set(const char *name, bool on)
{
	if (setting_is_on(kvm_parameter(SYSFS, name)) != on)
		sysfs_write(kvm_parameter_path(SYSFS, name).text, on ? "Y" : "N");
}

enum split kvm_parameters_split(enum experiment experiment)
{
	if (experiment == EXPERIMENT_DIRTY && setting_is_on(kvm_parameter(SYSFS, EAGER_SPLIT)))
		return SPLIT_EAGER;
	return SPLIT_FAULT;
}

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

/*
 * The experiment goes on in a child, and this process stays behind to put the parameter back.
 * That also covers what no handler could: the child is the one that the OOM killer would pick.
 */
static void restore_afterwards(const char *name, bool on)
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
	set(name, on);
	fprintf(stderr, "slat: %s is %c again\n", name, on ? 'Y' : 'N');
	_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

static void prepare_change(const struct plan *plan, enum split split, struct setting now)
{
	const char *name = needed_parameter(plan->experiment);
	bool was_on = setting_is_on(now);
	char need[96];

	snprintf(need, sizeof(need), "%s --split %s needs %s=%c",
		 experiment_names[plan->experiment], split_names[split], name, was_on ? 'N' : 'Y');
	if (!strcmp(now.text, "never"))
		fail("%s, and 'never' cannot be changed; load kvm again without it", need);
	if (!plan->set_parameters)
		fail("%s, and it is %s; set it, or add --set-parameters to have it set for this run (on every VM of the host)",
		     need, now.text);
	if (access(kvm_parameter_path(SYSFS, name).text, W_OK))
		fail("%s, which cannot be set: %m; run as root", need);
	fprintf(stderr, "slat: %s; setting it for this run\n", need);
	restore_afterwards(name, was_on);
}

static void record_parameters(const struct plan *plan, json_t *record)
{
	for (size_t i = 0; i < COUNT_OF(recorded); i++) {
		struct setting value = kvm_parameter(SYSFS, recorded[i]);

		if (*value.text)
			set_member(record, recorded[i], json_string(value.text));
	}
	/* What holds during the trials, not what held before them. */
	set_member(record, needed_parameter(plan->experiment),
		   json_string(plan->experiment == EXPERIMENT_EXECUTE
				       ? "Y"
				       : "N for fault, Y for eager"));
}

void kvm_parameters_prepare(const struct plan *plan, json_t *record)
{
	const char *name = needed_parameter(plan->experiment);
	struct setting now = kvm_parameter(SYSFS, name);

	if (!*now.text)
		fail("%s needs the parameter %s, which is not in " SYSFS
		     "; mount sysfs, and use Linux 6.2 or later",
		     experiment_names[plan->experiment], name);
	record_parameters(plan, record);
	for (size_t i = 0; i < plan->splits.count; i++) {
		enum split split = plan->splits.items[i];

		if (needs_it_on(plan->experiment, split) != setting_is_on(now)) {
			prepare_change(plan, split, now);
			return;
		}
	}
}

void kvm_parameters_apply(const struct trial *trial)
{
	const struct plan *plan = trial->plan;
	const char *name = needed_parameter(plan->experiment);
	bool on = needs_it_on(plan->experiment, trial->split);

	if (setting_is_on(kvm_parameter(SYSFS, name)) != on && !plan->set_parameters)
		fail("something else changed %s during the run; run it again", name);
	set(name, on);
}
