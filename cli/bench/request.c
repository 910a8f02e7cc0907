// SPDX-License-Identifier: MIT
#include "request.h"

#include <ctype.h>
#include <string.h>

#include "arguments.h"
#include "results/results.h"

#define MAX_OPTIONS 32

enum {
	OPTION_ON = 256,
	OPTION_SET_PARAMETERS,
	OPTION_JSON,
	OPTION_LABEL,
};

static const struct option shared[] = {
	{ "on", required_argument, NULL, OPTION_ON },
	{ "format", required_argument, NULL, 'm' },
	{ "set-parameters", no_argument, NULL, OPTION_SET_PARAMETERS },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "label", required_argument, NULL, OPTION_LABEL },
	{ "help", no_argument, NULL, 'h' },
};

static const char *const backend_names[] = { "soft", "kvm", NULL };

void request_print_usage(void)
{
	printf("  --on soft|kvm             threads on libslat, which says nothing of the host's KVM;\n"
	       "                            or real vCPUs on /dev/kvm (soft)\n"
	       "  -m, --format NAME         soft only: ept4, ept5, ept_no_ad4, ept_no_ad5, npt4, npt5,\n"
	       "                            arm64_4k, arm64_16k, arm64_64k, arm64_no_ad, radix_4k,\n"
	       "                            radix_64k, sv39x4, sv48x4, sv57x4 or riscv_no_ad (ept4)\n"
	       "  --set-parameters          kvm only: set the module parameters that the experiment\n"
	       "                            needs, and restore them. They affect every VM on the host\n"
	       "  --json                    print JSON for 'slat report', instead of a table\n"
	       "  --label TEXT              the run's name in a report, up to %u bytes\n",
	       RESULTS_MAX_TEXT_BYTES);
}

static const char *parse_label(const char *text)
{
	if (!is_utf8(text))
		refuse("--label is not UTF-8; type it in a UTF-8 terminal, or in ASCII");
	if (strlen(text) > RESULTS_MAX_TEXT_BYTES)
		refuse("--label is over %u bytes long; shorten it", RESULTS_MAX_TEXT_BYTES);
	return text;
}

/* False if the option is the experiment's. */
static bool take_option(struct request *request, int option)
{
	switch (option) {
	case OPTION_ON:
		request->on_kvm = parse_choice("--on", optarg, backend_names);
		return true;
	case 'm':
		request->soft = soft_format_parse(optarg);
		return true;
	case OPTION_SET_PARAMETERS:
		request->set_parameters = true;
		return true;
	case OPTION_JSON:
		request->json = true;
		return true;
	case OPTION_LABEL:
		request->label = parse_label(optarg);
		return true;
	case 'h':
		request->experiment->print_usage();
		finish();
	default:
		return false;
	}
}

static bool is_list(const struct experiment *experiment, const char *option)
{
	for (const char *const *list = experiment->lists; *list; list++)
		if (!strcmp(*list, option))
			return true;
	return false;
}

/*
 * A word straight after an option was meant for it. This looks before the value is read, since
 * half of a value would be refused for the wrong reason.
 */
static void check_word_after(const struct request *request, const struct option *option)
{
	const char *word = request->argv[optind], *name = option->name;

	if (!word || *word == '-' || experiment_find(word) || option->val == 'h')
		return;
	if (option->has_arg &&
	    (!strcmp(name, "label") || !strcmp(name, "swap-directory") || !strcmp(name, "cgroup")))
		refuse("--%s takes one word; put quotes around '%s %s'", name, optarg, word);
	refuse_json_name(word);
	if (!option->has_arg)
		refuse("--%s takes no value; leave '%s' out%s", name, word,
		       option->val == 'o' ? ", or save the results with '--json > FILE'" : "");
	if (is_list(request->experiment, name))
		refuse("--%s takes a list with commas and no spaces; write '%s%s%s'", name, optarg,
		       *word == ',' || (*optarg && strchr(optarg, '\0')[-1] == ',') ? "" : ",",
		       word);
	if (!strcmp(name, "bytes") && *word && strchr("KMGTBkmgtb", *word))
		refuse("--bytes takes one word; write '%s%s'", optarg, word);
	refuse("--%s takes one value; leave '%s' out%s", name, word,
	       isdigit((unsigned char)*word) ? ", or make a run for each" : "");
}

/* getopt_long() has moved the words that are not options to the end. */
static void check_words(const struct request *request, const char *command)
{
	bool named = false;

	for (int i = optind; i < request->argc; i++) {
		const char *word = request->argv[i];

		refuse_json_name(word);
		if (!experiment_find(word))
			refuse("'%s' belongs to no option; see 'slat %s --help'", word, command);
		if (named)
			refuse("'%s' is a second experiment; make a run for each", word);
		named = experiment_find(word) == request->experiment;
	}
	if (!named)
		refuse("name an experiment first (see 'slat bench --help')");
}

static void begin_results(struct request *request)
{
	json_t *host;

	if (request->on_kvm && request->soft.format)
		refuse("on kvm the CPU decides the format; leave --format out, or use --on soft");
	if (!request->on_kvm && request->set_parameters)
		refuse("soft has no module parameters; leave --set-parameters out, or use --on kvm");
	request->results = results_create(request->experiment->name, request->label);
	host = json_object_get(request->results, "host");
	set_member(host, "backend", json_string(backend_names[request->on_kvm]));
	if (request->on_kvm)
		return;
	set_member(host, "module", json_string("libslat"));
	if (!request->soft.format)
		request->soft = soft_format_parse(NULL);
	request_set(request, "format", json_string(request->soft.name));
}

int request_next_option(struct request *request)
{
	const struct experiment *experiment = request->experiment;
	struct option known[MAX_OPTIONS + 1] = {};
	char letters[2 * MAX_OPTIONS], command[32];
	size_t count = COUNT_OF(shared);
	int option;

	memcpy(known, shared, sizeof(shared));
	for (const struct option *own = experiment->options; own->name && count < MAX_OPTIONS;)
		known[count++] = *own++;
	snprintf(letters, sizeof(letters), ":m:h%s", experiment->letters);
	snprintf(command, sizeof(command), "bench %s", experiment->name);
	do {
		option = next_option(request->argc, request->argv, letters, known, command);
		for (size_t i = 0; i < count; i++)
			if (known[i].val == option)
				check_word_after(request, &known[i]);
	} while (take_option(request, option));
	if (option == -1) {
		check_words(request, command);
		begin_results(request);
	}
	return option;
}

void request_set(const struct request *request, const char *setting, json_t *value)
{
	set_member(json_object_get(request->results, "settings"), setting, value);
}
