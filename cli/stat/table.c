// SPDX-License-Identifier: MIT
/* slat stat's output for people. No cell has a space in it, so awk can read it too. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "fail.h"
#include "sample.h"
#include "size.h"

#define HEADING_LINES 3

static void print_headings(const struct subject *subject)
{
	bool on_slat = subject->module == KVM_MODULE_SLAT;

	printf("Process %d, KVM: %s\n", subject->process, kvm_module_name(subject->module));
	printf("    ---------------- per second ---------------- ---- mapped with ---     NX%s\n",
	       on_slat ? " ------- tables ------" : "");
	printf(" vm");
	for (size_t i = 0; i < EVENT_KINDS; i++)
		if (event_kinds[i].heading)
			printf(" %8s", event_kinds[i].heading);
	for (size_t i = 0; i < PAGE_SIZES; i++)
		printf(" %6s", page_sizes[i].heading);
	printf(" splits%s\n", on_slat ? " remote cached by-node" : "");
}

static bool fills_the_screen(unsigned int rows)
{
	struct winsize screen;

	return !ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) && screen.ws_row > HEADING_LINES &&
	       HEADING_LINES + rows + 1 >= screen.ws_row;
}

/* A rare event still shows. */
static void print_rate(double rate)
{
	printf(" %8.*f", rate > 0 && rate < 10 ? 1 : 0, rate);
}

/* "1.5 GiB" becomes 1.5G. */
static void print_size(uint64_t bytes)
{
	struct size_text size = format_size(bytes);
	char *space = strchr(size.text, ' ');

	space[0] = space[1];
	space[bytes ? 1 : 0] = '\0';
	printf(" %6s", size.text);
}

static void print_tables(const struct kvm_tables *tables)
{
	printf(" %6" PRIu64 " %6" PRIu64, tables->remote, tables->cached);
	for (size_t i = 0; i < tables->node_count; i++)
		printf("%c%u:%" PRIu64, i ? ',' : ' ', tables->by_node[i].node,
		       tables->by_node[i].tables);
}

void print_table_row(const struct subject *subject, const struct vm_sample *before,
		     const struct vm_sample *after)
{
	static unsigned int rows;

	if (!rows || fills_the_screen(rows)) {
		print_headings(subject);
		rows = 0;
	}
	rows++;
	printf("%3u", after->descriptor);
	for (size_t i = 0; i < EVENT_KINDS; i++)
		if (event_kinds[i].heading)
			print_rate(events_a_second(before, after, i));
	for (size_t i = 0; i < PAGE_SIZES; i++)
		print_size(after->pages[i] * page_sizes[i].bytes);
	printf(" %6" PRIu64, after->nx_splits);
	if (subject->module == KVM_MODULE_SLAT)
		print_tables(&after->tables);
	putchar('\n');
}
