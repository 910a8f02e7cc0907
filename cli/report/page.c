// SPDX-License-Identifier: MIT
#include "page.h"

#include <string.h>

#include "bench/experiment.h"
#include "comparison.h"
#include "plot.h"

static void write_run_names(FILE *page, const struct comparison *comparison, const char *tag)
{
	for (size_t i = 0; i < comparison->run_count; i++)
		html(page, "<%s><i style=\"background: %s\"></i>%s</%s> ", tag, run_colours[i],
		     comparison->runs[i].name.text, tag);
}

static void begin_table(FILE *page, const struct comparison *comparison, const char *class)
{
	html(page, "<table class=\"%s\"><thead><tr><th></th>", class);
	write_run_names(page, comparison, "th");
	html(page, "</tr></thead><tbody>\n");
}

static bool host_has(const struct run *run, const char *key, const char *value)
{
	return !strcmp(json_string_value(condition_of(run, "host", key)), value);
}

static bool any_is_emulated(const struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->run_count; i++)
		if (host_has(&comparison->runs[i], "execution", "emulated"))
			return true;
	return false;
}

/* Says @caveat of the runs whose host has this @value, if there are any. */
static void write_caveat(FILE *page, const struct comparison *comparison, const char *key,
			 const char *value, const char *caveat)
{
	bool any = false;

	for (const struct run *run = comparison->runs;
	     run < comparison->runs + comparison->run_count; run++) {
		if (!host_has(run, key, value))
			continue;
		if (!any)
			html(page, "<p class=\"note\"><b>%s</b> Applies to: ", caveat);
		html(page, "%s%s", any ? ", " : "", run->name.text);
		any = true;
	}
	if (any)
		html(page, ".</p>\n");
}

/* @group is NULL for a member of the result itself. */
static void write_condition(FILE *page, const struct comparison *comparison, const char *group,
			    const char *key)
{
	bool spoils = group && condition_spoils(comparison, group, key);

	html(page, spoils ? "<tr class=\"differs\"><th>%s</th>" : "<tr><th>%s</th>",
	     condition_words(key));
	for (size_t i = 0; i < comparison->run_count; i++) {
		const struct run *run = &comparison->runs[i];
		const json_t *value =
			group ? condition_of(run, group, key) : json_object_get(run->results, key);

		html(page, "<td>%s</td>", fact_words(key, value).text);
	}
	html(page, "</tr>\n");
}

/* Opened if it has something to warn of. */
static void write_conditions(FILE *page, const struct comparison *comparison, bool open)
{
	html(page, "<details%s><summary>Host, settings and module parameters</summary>\n",
	     open ? " open" : "");
	begin_table(page, comparison, "conditions");
	for (const char *const *group = condition_groups; *group; group++) {
		json_t *keys = condition_keys(comparison, *group), *value;
		const char *key;

		json_object_foreach(keys, key, value)
			write_condition(page, comparison, *group, key);
		json_decref(keys);
	}
	write_condition(page, comparison, NULL, "slat_version");
	write_condition(page, comparison, NULL, "date");
	html(page, "</tbody></table></details>\n");
}

/* What all runs share, in a sentence. */
static void write_summary(FILE *page, const struct comparison *comparison)
{
	static const char *const shown[][2] = {
		{ "host", "execution" },    { "host", "cpu" },
		{ "host", "backend" },	    { "settings", "bytes_per_vcpu" },
		{ "settings", "backing" },  { "settings", "format" },
		{ "settings", "accesses" }, { "settings", "tables" },
		{ "settings", "nodes" },    { "settings", "made_up_nodes" },
	};

	html(page, "<p>%s", comparison->run_count == 1 ? "One run." : "Comparable runs.");
	for (size_t i = 0; i < sizeof(shown) / sizeof(*shown); i++) {
		const json_t *value = condition_of(comparison->runs, shown[i][0], shown[i][1]);

		if (value)
			html(page, " %s: <b>%s</b>.", condition_words(shown[i][1]),
			     fact_words(shown[i][1], value).text);
	}
	html(page, "</p>\n");
}

/* NULL if the chart is drawn as bars. */
static const struct plotter *find_plotter(const struct comparison *comparison,
					  const struct chart *chart)
{
	static const struct plotter histogram = { .draw = plot_histogram };
	const struct experiment *experiment = experiment_find(comparison->experiment);

	for (const struct plotter *own = experiment ? experiment->plotters : NULL;
	     own && own->metric; own++)
		if (!strcmp(own->metric, chart->metric))
			return own;
	return is_histogram(chart) ? &histogram : NULL;
}

static bool is_time(const struct chart *chart)
{
	return !strcmp(chart->unit, UNIT_SECONDS) || !strcmp(chart->unit, UNIT_MICROSECONDS) ||
	       is_histogram(chart);
}

static void write_chart(FILE *page, const struct comparison *comparison, const struct chart *chart)
{
	const struct plotter *plotter = find_plotter(comparison, chart);
	const char *absent = is_histogram(chart) ? "none" : "not measured";
	bool doubtful = is_time(chart) && any_is_emulated(comparison);
	const char *name;
	json_t *values;

	html(page, plotter ? "<figure class=\"wide\">" : "<figure>");
	html(page, "<figcaption>%s%s%s</figcaption>\n",
	     metric_words(chart->metric, chart->unit).text,
	     is_logarithmic(chart) || is_histogram(chart) ? ", logarithmic" : "",
	     doubtful ? " (emulated: indicative only)" : "");
	if (plotter)
		plotter->draw(page, comparison, chart);
	else
		plot_chart(page, chart, comparison->run_count);
	html(page, "<details><summary>As a table</summary>\n");
	begin_table(page, comparison, "numbers");
	json_object_foreach(chart->cases, name, values) {
		html(page, "<tr><th>%s</th>", name);
		for (size_t run = 0; run < comparison->run_count; run++) {
			const json_t *value = json_array_get(values, run);

			html(page, "<td>%s</td>",
			     json_is_number(value)
				     ? value_words(json_number_value(value), chart->unit).text
				     : absent);
		}
		html(page, "</tr>\n");
	}
	html(page, "</tbody></table></details></figure>\n");
}

/* A phase with several charts takes a whole row; the others share one. */
static void write_phase(FILE *page, const struct comparison *comparison, const struct chart *charts,
			size_t count)
{
	html(page, count > 1 || find_plotter(comparison, charts) ? "<section class=\"wide\">"
								 : "<section>");
	html(page, "<h3>%s</h3>\n<p class=\"legend\">",
	     phase_words(comparison->experiment, charts->phase));
	write_run_names(page, comparison, "span");
	html(page, "</p>\n<div class=\"charts\">\n");
	for (size_t i = 0; i < count; i++)
		write_chart(page, comparison, &charts[i]);
	html(page, "</div></section>\n");
}

static void write_phases(FILE *page, const struct comparison *comparison)
{
	const struct chart *charts = comparison->charts;
	size_t first = 0;

	html(page, "<div class=\"charts\">\n");
	for (size_t end = 1; end <= comparison->chart_count; end++) {
		if (end < comparison->chart_count &&
		    !strcmp(charts[end].phase, charts[first].phase))
			continue;
		write_phase(page, comparison, charts + first, end - first);
		first = end;
	}
	html(page, "</div>\n");
}

static void write_comparison(FILE *page, const struct comparison *comparison, bool has_company)
{
	char *differences = list_differences(comparison);

	html(page, "<h2>%s</h2>\n", experiment_words(comparison->experiment));
	if (*differences)
		html(page,
		     "<p class=\"warning\"><b>These runs are not comparable.</b> They differ in: %s.</p>\n",
		     differences);
	else
		write_summary(page, comparison);
	if (has_company && comparison->run_count == 1)
		html(page,
		     "<p class=\"warning\"><b>This run is not comparable</b> with the others, which are of another experiment.</p>\n");
	write_caveat(page, comparison, "execution", "emulated", EMULATED_CAVEAT);
	write_caveat(page, comparison, "backend", "soft", SOFT_CAVEAT);
	write_conditions(page, comparison, *differences);
	write_phases(page, comparison);
	free(differences);
}

void page_write(FILE *page, const struct comparison *comparisons, size_t count)
{
	html_begin(page);
	html(page,
	     "<p>For times and faults, a shorter bar is better. Each linear plot has its own scale.</p>\n");
	for (size_t i = 0; i < count; i++)
		write_comparison(page, &comparisons[i], count > 1);
	html_end(page);
}
