// SPDX-License-Identifier: MIT
/* The slat command: see docs/command.md. */
#include <stdio.h>
#include <string.h>

#include "arguments.h"
#include "commands.h"
#include "fail.h"

static const char usage[] =
	"Usage: slat COMMAND [OPTION]...\n"
	"\n"
	"  bench execute   what fetching instructions from huge pages costs under the NX rule\n"
	"  bench dirty     what dirty logging costs a guest on huge pages\n"
	"  report          compare saved results in one HTML page\n"
	"  status          whether this host's KVM is stock or slat's, and what slat gains here\n"
	"\n"
	"Each command has a --help of its own. 'slat --version' prints the version.\n";

int main(int argc, char **argv)
{
	if (argc < 2)
		refuse("name a command: bench, report or status (see 'slat --help')");

	if (asks_for_help(argv[1]))
		fputs(usage, stdout);
	else if (!strcmp(argv[1], "--version"))
		puts("slat " SLAT_VERSION);
	else if (!strcmp(argv[1], "bench"))
		bench_command(argc - 1, argv + 1);
	else if (!strcmp(argv[1], "report"))
		report_command(argc - 1, argv + 1);
	else if (!strcmp(argv[1], "status"))
		status_command(argc - 1, argv + 1);
	else
		refuse("there is no command '%s'; use bench, report or status", argv[1]);

	if (fflush(stdout) || ferror(stdout))
		fail("cannot write the output: %m; send it somewhere else");
	return 0;
}
