/* SPDX-License-Identifier: MIT */
/* Text in results and in reports is UTF-8. */
#ifndef CLI_UTF8_H
#define CLI_UTF8_H

#include <jansson.h>
#include <stdbool.h>

static inline bool is_utf8(const char *text)
{
	json_t *encoded = json_string(text);
	const bool valid = encoded;

	json_decref(encoded);
	return valid;
}

static inline bool starts_a_character(char byte)
{
	return ((unsigned char)byte & 0xc0) != 0x80;
}

#endif
