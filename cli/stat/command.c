// SPDX-License-Identifier: MIT
/* slat stat: samples a process's VMs, and prints what they did in each interval. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "arguments.h"
#include "commands.h"
#include "fail.h"
#include "host/clock.h"
#include "sample.h"

#define MIN_SECONDS 0.01
#define MAX_SECONDS 86400.0
/* Linux's own limit. */
#define MAX_PID (4U << 20)

struct watch {
	pid_t id;
	double seconds;
	/* 0 for no end. */
	unsigned int count;
	print_interval *print;
	const char *sysfs;
};

static void print_usage(void)
{
	printf("Usage: slat stat [OPTION]... PID\n"
	       "\n"
	       "Shows the rates and page sizes of each VM of a process, on stock KVM or slat. A thread's\n"
	       "id stands for its process. It only reads KVM's files in debugfs, which needs root.\n"
	       "\n"
	       "  -i, --interval SECONDS   the time that a line covers, %g to %g (1)\n"
	       "  -c, --count N            stop after so many intervals (when the last VM ends)\n"
	       "  --json                   print a JSON object on each line, with more counters\n"
	       "  --sysfs FOLDER           where the host's /sys is (/sys)\n"
	       "\n"
	       "The columns:\n"
	       "\n"
	       "  vm                 the descriptor that the process got for the VM\n"
	       "  exits              times a second that a vCPU left the guest\n"
	       "  faults             second-stage faults a second\n"
	       "  fixed              those that changed a mapping\n"
	       "  lockless           those that were handled without the MMU's lock\n"
	       "  flushes            times a second that running vCPUs had to flush their TLBs\n"
	       "  4KiB, 2MiB, 1GiB   the memory that is mapped with pages of each size\n"
	       "  splits             huge pages that the NX rule keeps split\n"
	       "  remote             slat only: tables that are not on their memory's NUMA node\n"
	       "  cached             slat only: idle tables in the vCPUs' caches\n"
	       "  by-node            slat only: each node, and the tables that lie there\n"
	       "\n"
	       "Example: slat stat -i 5 -c 12 4711\n",
	       MIN_SECONDS, MAX_SECONDS);
}

static double parse_seconds(const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (text[strspn(text, "0123456789.s")] || (*end && strcmp(end, "s") != 0) ||
	    seconds < MIN_SECONDS || seconds > MAX_SECONDS)
		refuse("--interval cannot be '%s'; give seconds from %g to %g, such as 0.5", text,
		       MIN_SECONDS, MAX_SECONDS);
	return seconds;
}

static pid_t parse_id(char **words, int count)
{
	if (!count)
		refuse("name the VM's process by its id, as from 'pgrep qemu'; see 'slat stat --help'");
	for (int i = 0; i < count; i++) {
		refuse_json_name(words[i]);
		if (!*words[i] || words[i][strspn(words[i], "0123456789.")])
			refuse("'%s' is not a number; give one process's id, as from 'pgrep qemu'%s",
			       words[i], count > 1 ? ", and leave this word out" : "");
	}
	if (count > 1)
		refuse("stat takes one process, and '%s' is a word too many; run one for each, or for an interval and a count, use -i and -c",
		       words[1]);
	return (pid_t)parse_number("a process's id", words[0], 1, MAX_PID);
}

static struct watch parse(int argc, char **argv)
{
	enum {
		OPTION_JSON = 256,
		OPTION_SYSFS,
	};
	static const struct option known[] = {
		{ "interval", required_argument, NULL, 'i' },
		{ "count", required_argument, NULL, 'c' },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "sysfs", required_argument, NULL, OPTION_SYSFS },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	struct watch watch = { .seconds = 1, .print = print_table_row, .sysfs = SYSFS };

	for (int option; (option = next_option(argc, argv, ":i:c:h", known, "stat")) != -1;) {
		switch (option) {
		case 'i':
			watch.seconds = parse_seconds(optarg);
			break;
		case 'c':
			watch.count = parse_number("--count", optarg, 1, UINT_MAX);
			break;
		case OPTION_JSON:
			watch.print = print_json_line;
			break;
		case OPTION_SYSFS:
			watch.sysfs = parse_sysfs(optarg);
			break;
		case 'h':
			print_usage();
			finish();
		}
	}
	watch.id = parse_id(argv + optind, argc - optind);
	return watch;
}

/* A new VM has no rates until its second sample. Returns whether any had them. */
static bool print_vms(const struct watch *watch, const struct subject *subject,
		      const struct sample *before, const struct sample *after)
{
	bool printed = false;

	for (size_t i = 0; i < after->count; i++) {
		const struct vm_sample *earlier = sample_find(before, &after->vms[i]);

		if (earlier) {
			watch->print(subject, earlier, &after->vms[i]);
			printed = true;
		}
	}
	/* A reader gets each interval at once, and Ctrl-C loses nothing. finish() names an error.
	 */
	if (fflush(stdout) || ferror(stdout))
		finish();
	return printed;
}

void stat_command(int argc, char **argv)
{
	const struct watch watch = parse(argc, argv);
	const struct subject subject = subject_find(watch.sysfs, watch.id);
	struct sample sample = sample_take(&subject, &(struct sample){});
	uint64_t intervals = 0;

	if (!sample.count)
		fail("process %d has no VM; %s lists each under the id of the thread that made it, as seen outside any container",
		     subject.process, subject.debugfs.text);
	/* That the reader has had enough is no error, even under a parent that ignores the signal.
	 */
	signal(SIGPIPE, SIG_DFL);
	while (sample.count && (!watch.count || intervals < watch.count)) {
		struct sample before = sample;

		/* Rates go by the time that really passed, so a late sample spoils none. */
		sleep_seconds(watch.seconds);
		sample = sample_take(&subject, &before);
		intervals += print_vms(&watch, &subject, &before, &sample);
		sample_release(&before);
	}
	sample_release(&sample);
	if (!intervals)
		fail("the VM of process %d ended within the first interval; shorten --interval",
		     subject.process);
	if (!sample.count)
		fprintf(stderr, "slat: the last VM of process %d has ended\n", subject.process);
}
