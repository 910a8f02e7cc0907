/* SPDX-License-Identifier: MIT */
#include "process.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <jansson.h>
#include <search.h>
#include <setjmp.h>
#include <string.h>

#include "files.h"

#define NO_MEMORY ": out of memory"

int slat_main(int argc, char **argv);

static jmp_buf end;
static struct outcome outcome;
/* What the command has allocated, as a tree. The real one leaves that to its exit. */
static void *blocks;

static int compare_addresses(const void *first, const void *second)
{
	return (first > second) - (first < second);
}

static void *track(void *block)
{
	expect(block && tsearch(block, &blocks, compare_addresses), "no memory");
	return block;
}

static void *stand_in_malloc(size_t bytes)
{
	return track(malloc(bytes));
}

void *stand_in_calloc(size_t count, size_t bytes)
{
	return track(calloc(count, bytes));
}

char *stand_in_strdup(const char *text)
{
	return track(strdup(text));
}

void stand_in_free(void *block)
{
	tdelete(block, &blocks, compare_addresses);
	free(block);
}

void stand_in_exit(int status)
{
	outcome.status = status;
	longjmp(end, 1);
}

void stop_process(void)
{
	outcome.status = STOPPED;
	longjmp(end, 1);
}

static void expect_one_line(void)
{
	const size_t name = strlen(program_invocation_short_name);
	const char *at = outcome.errors;

	while (!iscntrl((unsigned char)*at))
		at++;
	expect(!strcmp(at, "\n") && at > outcome.errors + name + strlen(": why"), "%s",
	       outcome.errors);
	expect(outcome.status <= 2 && !*outcome.output, "%s", outcome.errors);
	/* Memory never runs out here, so that would stand for a value that jansson has refused. */
	expect(strncmp(outcome.errors + name, NO_MEMORY, strlen(NO_MEMORY)) != 0, "%s",
	       outcome.errors);
}

static void run_to_its_end(void (*body)(void))
{
	if (!setjmp(end))
		body();
	expect(outcome.status || !blocks, "memory has leaked");
}

struct outcome run_process(void (*body)(void))
{
	FILE *const real_output = stdout, *const real_errors = stderr;
	size_t output_bytes, error_bytes;

	free(outcome.output);
	free(outcome.errors);
	outcome.status = 0;
	stdout = open_memstream(&outcome.output, &output_bytes);
	stderr = open_memstream(&outcome.errors, &error_bytes);
	json_set_alloc_funcs(stand_in_malloc, stand_in_free);
	run_to_its_end(body);
	json_set_alloc_funcs(malloc, free);
	fclose(stdout);
	fclose(stderr);
	stdout = real_output;
	stderr = real_errors;
	files_close();
	tdestroy(blocks, free);
	blocks = NULL;
	if (outcome.status > 0)
		expect_one_line();
	return outcome;
}

static char **arguments;

static void call_main(void)
{
	int count = 0;

	while (arguments[count])
		count++;
	/* This makes glibc's getopt_long() start afresh. */
	optind = 0;
	slat_main(count, arguments);
}

struct outcome run_command(char **words)
{
	arguments = words;
	return run_process(call_main);
}
