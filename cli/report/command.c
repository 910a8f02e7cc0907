// SPDX-License-Identifier: MIT
/* slat report: reads saved runs, and writes the page that compares them. */
#include <string.h>

#include "arguments.h"
#include "commands.h"
#include "comparison.h"
#include "output.h"
#include "page.h"
#include "size.h"

#define MAX_FILES 64

static void print_usage(void)
{
	printf("Usage: slat report RUN.json... [-o FILE]\n"
	       "\n"
	       "Compares runs saved by 'slat bench ... --json' in one self-contained HTML page, and\n"
	       "flags those that are not comparable. Needs gnuplot.\n"
	       "\n"
	       "  -o, --output FILE   the page, named *.html, or - for standard output (report.html)\n"
	       "\n"
	       "It takes up to %d files of %s each, and up to %d runs of one experiment.\n",
	       MAX_FILES, size_text(RESULTS_MAX_FILE_BYTES), MAX_RUNS);
}

/* Returns the number of experiments. */
static size_t read_runs(struct comparison *comparisons, char **paths, size_t path_count)
{
	size_t count = 0;

	for (size_t i = 0; i < path_count; i++) {
		json_t *results = results_read(paths[i]);
		const char *experiment = text_member(results, "experiment");
		size_t match = 0;

		while (match < count && strcmp(comparisons[match].experiment, experiment) != 0)
			match++;
		count += match == count;
		comparison_add(&comparisons[match], paths[i], results);
	}
	return count;
}

static bool all_comparable(const struct comparison *comparisons, size_t count)
{
	bool comparable = true;

	for (size_t i = 0; i < count; i++) {
		char *differences = list_differences(&comparisons[i]);

		if (*differences || (count > 1 && comparisons[i].run_count == 1))
			comparable = false;
		free(differences);
	}
	return comparable;
}

static void report(char **paths, size_t path_count, const char *output)
{
	struct comparison *comparisons = must_calloc(path_count, sizeof(*comparisons));
	size_t count = read_runs(comparisons, paths, path_count), length;
	char *text;
	FILE *page = must_have(open_memstream(&text, &length));

	page_write(page, comparisons, count);
	must(fclose(page));
	output_save(output, text, length);
	free(text);
	if (!all_comparable(comparisons, count))
		fputs("slat: some of these runs are not comparable; the page says why\n", stderr);
	for (size_t i = 0; i < count; i++)
		comparison_release(&comparisons[i]);
	free(comparisons);
}

void report_command(int argc, char **argv)
{
	static const struct option known[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	const char *output = "report.html";

	for (int option; (option = next_option(argc, argv, ":o:h", known, "report")) != -1;) {
		if (option == 'h') {
			print_usage();
			return;
		}
		output = optarg;
	}
	if (optind == argc)
		refuse("there is nothing to report on; name files from 'slat bench ... --json'");
	if (argc - optind > MAX_FILES)
		refuse("%d files are over the limit of %d; make several reports", argc - optind,
		       MAX_FILES);
	output_check(output, argv + optind);
	report(argv + optind, (size_t)(argc - optind), output);
}
