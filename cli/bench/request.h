/* SPDX-License-Identifier: MIT */
/* One slat bench command: the options that every experiment has, and the results so far. */
#ifndef CLI_BENCH_REQUEST_H
#define CLI_BENCH_REQUEST_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "experiment.h"

#define MAX_VCPUS 1024U

/* Where the guest's memory starts: aligned for any page size, and clear of x86's devices. */
#define GUEST_BASE (4ULL << 30)

/* An experiment numbers its options that have no letter from here. */
#define FIRST_OWN_OPTION 512

struct request {
	const struct experiment *experiment;
	/* From "bench" on. */
	int argc;
	char **argv;

	/* These are set once request_next_option() has returned -1. */
	bool on_kvm;
	/* NULL unless one was named. */
	const char *format;
	bool set_parameters;
	bool json;
	const char *label;
	/* It has the host and the back end, and on soft the module and the format. */
	json_t *results;
};

/* The next of the experiment's own options, with optarg; or -1. --help ends the process. */
int request_next_option(struct request *request);

/* The lines of --help for the options that are read here. */
void request_print_usage(void);

/* Records what all trials share. Takes @value over. */
void request_set(const struct request *request, const char *setting, json_t *value);

/* Refuses, with @remedy, a guest of @bytes at GUEST_BASE that ends beyond @address_space. */
void guest_must_fit(uint64_t bytes, uint64_t address_space, const char *remedy);

/* Shows a terminal how far the run is. @done == @trials takes the line away. */
void show_progress(size_t done, size_t trials);

#endif
