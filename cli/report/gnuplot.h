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

#endif
