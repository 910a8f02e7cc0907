// SPDX-License-Identifier: MIT
/* slat stat's output for scripts. Later releases may add members, and never change one. */
#include "host/clock.h"
#include "results/results.h"
#include "sample.h"

static void set_count(json_t *object, const char *key, uint64_t count)
{
	set_member(object, key, json_integer((json_int_t)count));
}

static json_t *add_object(json_t *parent, const char *key)
{
	json_t *object = json_object();

	set_member(parent, key, object);
	return object;
}

static void add_tables(json_t *line, const struct kvm_tables *tables)
{
	json_t *by_node = add_object(line, "tables_by_node");

	for (size_t i = 0; i < tables->node_count; i++) {
		char node[16];

		snprintf(node, sizeof(node), "%u", tables->by_node[i].node);
		set_count(by_node, node, tables->by_node[i].tables);
	}
	set_count(line, "remote_tables", tables->remote);
	set_count(line, "cached_tables", tables->cached);
}

void print_json_line(const struct subject *subject, const struct vm_sample *before,
		     const struct vm_sample *after)
{
	json_t *line = must_have(json_object()), *rates, *totals;

	set_member(line, "date", json_string(date_now().text));
	set_member(line, "kvm", json_string(kvm_module_name(subject->module)));
	set_member(line, "pid", json_integer(subject->process));
	set_count(line, "vm", after->descriptor);
	set_member(line, "seconds", json_real(after->seconds - before->seconds));
	rates = add_object(line, "per_second");
	totals = add_object(line, "total");
	for (size_t i = 0; i < EVENT_KINDS; i++) {
		set_member(rates, event_kinds[i].name,
			   json_real(events_a_second(before, after, i)));
		set_count(totals, event_kinds[i].name, after->events[i]);
	}
	for (size_t i = 0; i < PAGE_SIZES; i++)
		set_count(line, page_sizes[i].name, after->pages[i]);
	set_count(line, "nx_lpage_splits", after->nx_splits);
	if (subject->module == KVM_MODULE_SLAT)
		add_tables(line, &after->tables);
	json_dumpf(line, stdout, JSON_COMPACT | JSON_REAL_PRECISION(9));
	putchar('\n');
	json_decref(line);
}
