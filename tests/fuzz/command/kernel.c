/* SPDX-License-Identifier: MIT */
/* The kernel's text, under /sys and /proc. Every parser of it gets each input. */
#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#include "arguments.h"
#include "bench/overcommit/reclaim_functions.h"
#include "files.h"
#include "harness/sysfs.h"
#include "process.h"
#include "results/results.h"
#include "stat/sample.h"
#include "targets.h"

#define LABEL "MemAvailable:"

/* The first file, after a newline. */
static char *lines;

static void read_labelled_number(void)
{
	const uint64_t number = sysfs_read_number("meminfo", LABEL);
	const char *line = strstr(lines, "\n" LABEL);
	char *value;

	expect(line, "no line starts with the label");
	value = strndup(line + 1, strcspn(line + 1, "\n"));
	expect(number == strtoull(value + strlen(LABEL), NULL, 10), "%" PRIu64, number);
	free(value);
}

static void read_symbols(void)
{
	const struct reclaim_functions found = reclaim_functions_find();

	expect(found.count <= MAX_RECLAIM_FUNCTIONS, "%zu", found.count);
	for (const struct function *each = found.all; each < found.all + found.count; each++)
		expect(each->start && (!each->end || each->end > each->start), "%#" PRIx64,
		       each->start);
}

static const struct subject subject = { .process = 1, .module = KVM_MODULE_SLAT };
static struct vm_sample before, after = { .seconds = 1 };

static void read_counts(void)
{
	if (!kvm_read_tables("vm", &after.tables) ||
	    !kvm_read_count("vm", "exits", &after.events[0]) ||
	    !kvm_read_count("vm", "pages_2m", &after.pages[1]))
		stop_process();
	print_json_line(&subject, &before, &after);
}

static void print_counts(void)
{
	print_table_row(&subject, &before, &after);
}

static void expect_counts_survive(const char *printed)
{
	json_t *line = json_loads(printed, 0, NULL);
	const json_int_t pages = json_integer_value(json_object_get(line, "pages_2m"));

	expect(line && pages >= 0 && (uint64_t)pages == after.pages[1], "%s", printed);
	json_decref(line);
	run_process(print_counts);
}

/* A copy of /sys may have been through Windows. */
static void expect_same_status_with_crlf(const char *text)
{
	char *words[] = { "slat", "status", NULL };
	char *crlf = malloc(2 * strlen(text) + 1), *end = crlf, *first;
	struct outcome outcome;

	files_serve(text, strlen(text));
	outcome = run_command(words);
	expect(outcome.status == 0 && is_utf8(outcome.output), "%s", outcome.errors);
	first = strdup(outcome.output);
	for (; *text; *end++ = *text++)
		if (*text == '\n')
			*end++ = '\r';
	files_serve(crlf, (size_t)(end - crlf));
	expect(!strcmp(run_command(words).output, first), "%s", first);
	free(first);
	free(crlf);
}

uint64_t fuzz_kernel(const uint8_t *input, size_t bytes)
{
	static void (*const parsers[])(void) = { read_labelled_number, read_symbols, read_counts };
	char *text = strndup((const char *)input, bytes);
	struct outcome outcome;

	expect(asprintf(&lines, "\n%.*s", (int)(strchrnul(text, FILE_SEPARATOR) - text), text) > 0,
	       "no memory");
	for (size_t i = 0; i < COUNT_OF(parsers); i++) {
		files_serve(text, strlen(text));
		outcome = run_process(parsers[i]);
	}
	if (!outcome.status)
		expect_counts_survive(outcome.output);
	expect_same_status_with_crlf(text);
	free(lines);
	free(text);
	return COUNT_OF(parsers) + 2;
}
