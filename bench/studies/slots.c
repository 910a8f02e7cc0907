/* SPDX-License-Identifier: MIT */
/* On the POSIX host: how the time for slots grows with their number, and what a VM's end takes. */
#include <math.h>
#include <stdio.h>

#include <slat/posix.h>

#include "machine.h"
#include "sides/expect_ok.h"
#include "studies/study.h"

#define SLOT_BYTES UINT64_C(4096)
/* A tenth of the most. */
#define FEW_SLOTS 3276U
#define MAX_GROWTH 25.0
#define SLOT_PASSES 3U
/* A prime, so that its multiples visit every slot. */
#define SCATTERING_STRIDE 7919U
#define DESTROYED_VMS 200U
#define MAX_DESTROY_US 1000.0

enum slot_job {
	ADD,
	MOVE,
	DELETE,
	SLOT_JOBS
};

static const char *const job_names[SLOT_JOBS] = { "add", "move", "delete" };

static struct slat_slot *slots[SLAT_MAX_SLOTS];

struct posix_vm {
	struct slat_posix *posix;
	struct slat_posix_thread *thread;
	struct slat_agent *agent;
};

static struct posix_vm start_vm(void)
{
	const struct slat_posix_config config = { .size = sizeof(config) };
	struct posix_vm vm;

	expect_ok(slat_posix_create(&config, &vm.posix), "slat_posix_create");
	expect_ok(slat_posix_attach(vm.posix, &vm.thread), "slat_posix_attach");
	vm.agent = slat_posix_agent(vm.thread);
	return vm;
}

/* Returns the nanoseconds that destroying it took. */
static int64_t stop_vm(struct posix_vm vm)
{
	int64_t start;

	slat_posix_detach(vm.thread);
	start = read_ns(CLOCK_MONOTONIC);
	expect_ok(slat_posix_destroy(vm.posix), "slat_posix_destroy");
	return read_ns(CLOCK_MONOTONIC) - start;
}

static enum slat_result do_job(struct slat_agent *agent, enum slot_job job, size_t i, size_t count)
{
	const struct slat_slot_config config = { sizeof(config),
						 SLAT_RANGE(i * SLOT_BYTES, SLOT_BYTES),
						 SLAT_HVA((i + 1) * SLOT_BYTES), 0 };

	if (job == ADD)
		return slat_slot_add(agent, &config, &slots[i]);
	if (job == MOVE)
		return slat_slot_move(agent, slots[i], SLAT_GPA((count + i) * SLOT_BYTES));
	return slat_slot_delete(agent, slots[i]);
}

/* Lowers each of @best_ns to this pass's CPU time. No other thread makes it wait. */
static void time_jobs(size_t count, size_t stride, double best_ns[SLOT_JOBS])
{
	const struct posix_vm vm = start_vm();

	for (enum slot_job job = ADD; job < SLOT_JOBS; job++) {
		const int64_t start = read_ns(CLOCK_THREAD_CPUTIME_ID);

		for (size_t turn = 0; turn < count; turn++)
			expect_ok(do_job(vm.agent, job, turn * stride % count, count),
				  job_names[job]);
		best_ns[job] =
			fmin(best_ns[job], (double)(read_ns(CLOCK_THREAD_CPUTIME_ID) - start));
	}
	stop_vm(vm);
}

static json_t *measure_growth(const char *order, size_t few_stride, size_t many_stride)
{
	double few[SLOT_JOBS], many[SLOT_JOBS];
	json_t *results = json_object();

	for (enum slot_job job = ADD; job < SLOT_JOBS; job++)
		few[job] = many[job] = INFINITY;
	for (unsigned int pass = 0; pass < SLOT_PASSES; pass++) {
		time_jobs(FEW_SLOTS, few_stride, few);
		time_jobs(SLAT_MAX_SLOTS, many_stride, many);
	}
	for (enum slot_job job = ADD; job < SLOT_JOBS; job++) {
		const double growth = many[job] / few[job];

		printf("%-7s%-11s", job_names[job], order);
		print_figure(8, 0, "", few[job] / FEW_SLOTS);
		print_figure(8, 0, "", many[job] / SLAT_MAX_SLOTS);
		print_figure(8, 1, "x", growth);
		results_set(results, job_names[job],
			    json_pack("{s:f, s:f, s:o}", "growth", growth, "limit", MAX_GROWTH,
				      "holds", print_verdict(growth, growth < MAX_GROWTH)));
		putchar('\n');
	}
	return results;
}

static json_t *measure_destroying(void)
{
	double us[DESTROYED_VMS], median, slow;
	json_t *holds;

	for (size_t i = 0; i < DESTROYED_VMS; i++) {
		const struct posix_vm vm = start_vm();

		expect_ok(do_job(vm.agent, ADD, 0, 1), "slat_slot_add");
		expect_ok(slat_vm_fault(vm.agent, SLAT_GPA(0), SLAT_WRITE), "slat_vm_fault");
		us[i] = (double)stop_vm(vm) / 1000;
	}
	sort_figures(us, DESTROYED_VMS);
	median = us[DESTROYED_VMS / 2];
	slow = us[DESTROYED_VMS * 95 / 100];

	printf("Destroying a VM of one page: median %.0f us, 95th percentile %.0f us", median,
	       slow);
	holds = print_verdict(slow, slow < MAX_DESTROY_US);
	putchar('\n');
	return json_pack("{s:f, s:f, s:f, s:o}", "median_us", median, "p95_us", slow, "limit",
			 MAX_DESTROY_US, "holds", holds);
}

static json_t *run(const struct options *options)
{
	json_t *results = json_object();

	(void)options;
	printf("\nNanoseconds for each slot, and growth of the whole\n%-18s %8u %8u\n", "",
	       FEW_SLOTS, SLAT_MAX_SLOTS);
	results_set(results, "ascending", measure_growth("ascending", 1, 1));
	results_set(results, "descending",
		    measure_growth("descending", FEW_SLOTS - 1, SLAT_MAX_SLOTS - 1));
	results_set(results, "scattered",
		    measure_growth("scattered", SCATTERING_STRIDE, SCATTERING_STRIDE));
	results_set(results, "destroy", measure_destroying());
	return results;
}

const struct study slots_study = { "slots", run };
