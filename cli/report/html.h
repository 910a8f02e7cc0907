/* SPDX-License-Identifier: MIT */
/* An HTML document in the report's style, in which text stays text. */
#ifndef CLI_REPORT_HTML_H
#define CLI_REPORT_HTML_H

#include <stdio.h>

void html_begin(FILE *page);
void html_end(FILE *page);

/* Writes @markup, with the next argument escaped in place of each %s. All text goes through it. */
__attribute__((format(printf, 2, 3))) void html(FILE *page, const char *markup, ...);

#endif
