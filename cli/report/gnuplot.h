/* SPDX-License-Identifier: MIT */
/* Running gnuplot, and giving it text that it must not interpret. */
#ifndef CLI_REPORT_GNUPLOT_H
#define CLI_REPORT_GNUPLOT_H

#include <stdio.h>

/* Writes a string constant, cut to @max_characters, for an SVG terminal set to noenhanced. */
void gnuplot_quote(FILE *script, const char *text, size_t max_characters);

/* An empty script. */
FILE *gnuplot_begin(void);

/* Runs and closes the script, and writes the <svg> element that it draws to @page. */
void gnuplot_draw(FILE *script, FILE *page);

/* A canvas is drawn on piece by piece. Its y runs down, in pixels; the caller sets the xrange. */

#define SMALL_GREY_TEXT "font ',11' textcolor rgb '#57606a'"

void gnuplot_canvas(FILE *script, double width, double height, double left_margin,
		    double right_margin);
void gnuplot_box(FILE *script, double x1, double y1, double x2, double y2, const char *colour);
void gnuplot_label(FILE *script, const char *text, size_t max_characters, double x, double y,
		   const char *style);
void gnuplot_draw_canvas(FILE *script, FILE *page);

#endif
