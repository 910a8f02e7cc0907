// SPDX-License-Identifier: MIT
#include "words.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "size.h"

static const char *const phases[][2] = {
	{ "populate", "Populating memory" },
	{ "execute", "Executing from memory" },
	{ "execute_again", "Executing again, mean of the later passes" },
	{ "execute_after_invalidation", "Executing after a host invalidation" },
	{ "first_pass", "First pass with logging on" },
	{ "later_passes", "Later passes with logging on, mean" },
	{ "start_log", "Starting the log" },
	{ "stop_log", "Stopping the log" },
	{ "pass_after_logging", "First pass after logging" },
	{},
};

static const char *const experiments[][2] = {
	{ "execute", "Executing from huge pages under the NX rule" },
	{ "dirty", "Dirty logging" },
	{},
};

static const char *const conditions[][2] = {
	{ "execution", "Execution" },
	{ "cpu", "CPU" },
	{ "cpus", "Number of CPUs" },
	{ "hypervisor", "Under a hypervisor" },
	{ "kernel", "Kernel" },
	{ "backend", "Back end" },
	{ "module", "Module" },
	{ "format", "Format" },
	{ "bytes_per_vcpu", "Memory for each vCPU" },
	{ "overlap", "One shared region" },
	{ "backing", "Backing" },
	{ "host_page_bytes", "Host page size" },
	{ "iterations", "Iterations" },
	{ "slat_version", "Version of slat" },
	{ "date", "Date" },
	{},
};

__attribute__((format(printf, 1, 2))) static struct words say(const char *format, ...)
{
	struct words words;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(words.text, sizeof(words.text), format, arguments);
	va_end(arguments);
	return words;
}

struct words value_words(double value, const char *unit)
{
	if (!strcmp(unit, UNIT_SECONDS))
		return say("%.6f", value);
	if (value == floor(value) || value >= 1000)
		return say("%.0f", value);
	return say("%.4g", value);
}

struct words metric_words(const char *metric, const char *unit)
{
	if (!strcmp(unit, UNIT_COUNT))
		return say("%s", metric);
	if (!strcmp(metric, "time") && !strcmp(unit, UNIT_SECONDS))
		return say("seconds");
	return say("%s (%s)", metric, unit);
}

struct words fact_words(const char *key, const json_t *value)
{
	double number = json_number_value(value);

	if (!value)
		return say("not recorded");
	if (json_is_string(value))
		return say("%s", json_string_value(value));
	if (json_is_boolean(value))
		return say("%s", json_is_true(value) ? "yes" : "no");
	if (strstr(key, "bytes") && number >= 0 && number <= (double)SIZE_LIMIT)
		return say("%s", size_text((uint64_t)number));
	return say("%.15g", number);
}

struct words case_member_words(const char *key, const json_t *value)
{
	struct words plain = fact_words(key, value);

	if (!strcmp(key, "vcpus"))
		return say("%s vCPU%s", plain.text, json_number_value(value) == 1 ? "" : "s");
	if (!strcmp(key, "write_percent"))
		return say("%s%% writes", plain.text);
	if (!strcmp(key, "split"))
		return strcmp(plain.text, "fault") ? plain : say("split on fault");
	return say("%s %s", key, plain.text);
}

static const char *look_up(const char *const (*pairs)[2], const char *key)
{
	for (; (*pairs)[0]; pairs++)
		if (!strcmp((*pairs)[0], key))
			return (*pairs)[1];
	return key;
}

const char *condition_words(const char *key)
{
	return look_up(conditions, key);
}

const char *phase_words(const char *phase)
{
	return look_up(phases, phase);
}

const char *experiment_words(const char *experiment)
{
	return look_up(experiments, experiment);
}
