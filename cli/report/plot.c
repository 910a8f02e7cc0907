// SPDX-License-Identifier: MIT
#include "plot.h"

#include <math.h>
#include <string.h>

#include "canvas.h"

/* In pixels, which are also the unit of the vertical axis. */
#define WIDTH 540
#define BAR_PITCH 16
#define BAR_HEIGHT 13
#define CASE_GAP 10
#define CHARACTER_WIDTH 7.2
#define NAME_GAP 10
#define VALUE_ROOM 72

#define MAX_NAME_CHARACTERS 44

#define SHORTEST_US 0.01
#define LONGEST_US 1e5

/* Okabe and Ito's colours, which colour-blind readers can tell apart. */
const char *const run_colours[MAX_RUNS] = {
	"#e69f00", "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#333333",
};

struct extent {
	double largest_value;
	size_t longest_name;
};

static struct extent measure(const struct chart *chart)
{
	struct extent extent = {};
	json_t *values, *value;
	const char *name;
	size_t run;

	json_object_foreach(chart->cases, name, values) {
		size_t length = strnlen(name, MAX_NAME_CHARACTERS);

		if (length > extent.longest_name)
			extent.longest_name = length;
		json_array_foreach(values, run, value)
			extent.largest_value = fmax(extent.largest_value, json_number_value(value));
	}
	return extent;
}

bool is_logarithmic(const struct chart *chart)
{
	return !strcmp(chart->unit, UNIT_MICROSECONDS);
}

/* From 0 to 1. Latencies share one scale, so that percentiles can be compared with each other. */
static double length_of(const struct chart *chart, struct extent extent, double value)
{
	if (!is_logarithmic(chart))
		return value > 0 ? value / extent.largest_value : 0;
	return log(fmax(value / SHORTEST_US, 1)) /
	       log(fmax(extent.largest_value, LONGEST_US) / SHORTEST_US);
}

/* Every bar carries its value, so the axis needs no ticks. */
static void set_up(FILE *script, struct extent extent, size_t height)
{
	double names_width = (double)extent.longest_name * CHARACTER_WIDTH + 2 * NAME_GAP;

	canvas_set_up(script, WIDTH, (double)height, names_width, VALUE_ROOM);
	fputs("set border 2 linecolor rgb '#8c959f'; set xrange [0:1]\n", script);
}

static void draw_bar(FILE *script, double middle, double length, const char *colour)
{
	canvas_box(script, 0, middle - BAR_HEIGHT / 2.0, length, middle + BAR_HEIGHT / 2.0, colour);
}

static void draw_text(FILE *script, const char *text, double x, double y, const char *style)
{
	canvas_label(script, text, MAX_NAME_CHARACTERS, x, y, style);
}

void plot_chart(FILE *page, const struct chart *chart, size_t run_count)
{
	size_t case_height = run_count * BAR_PITCH + CASE_GAP, top = 0;
	struct extent extent = measure(chart);
	FILE *script = gnuplot_begin();
	const char *name;
	json_t *values;

	set_up(script, extent, json_object_size(chart->cases) * case_height);
	json_object_foreach(chart->cases, name, values) {
		draw_text(script, name, 0, (double)top + (double)case_height / 2,
			  "right offset -1,0 " DARK_TEXT);
		for (size_t run = 0; run < run_count; run++) {
			double middle =
				(double)(top + run * BAR_PITCH) + (CASE_GAP + BAR_PITCH) / 2.0;
			const json_t *value = json_array_get(values, run);
			double number = json_number_value(value);
			double length = length_of(chart, extent, number);

			if (length > 0)
				draw_bar(script, middle, length, run_colours[run]);
			draw_text(script,
				  json_is_number(value) ? value_words(number, chart->unit).text
							: "not measured",
				  length, middle, "left offset 0.6,0 " SMALL_GREY_TEXT);
		}
		top += case_height;
	}
	canvas_draw(script, page);
}
