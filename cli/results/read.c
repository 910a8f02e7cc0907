// SPDX-License-Identifier: MIT
#include "results.h"

#include <iconv.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "check.h"
#include "size.h"
#include "utf8.h"

struct text {
	char *bytes;
	size_t length;
};

static struct text read_file(const char *path)
{
	struct text text = { .bytes = must_calloc(1, RESULTS_MAX_FILE_BYTES + 1) };
	FILE *file = fopen(path, "re");

	if (file)
		text.length = fread(text.bytes, 1, RESULTS_MAX_FILE_BYTES + 1, file);
	if (!file || ferror(file))
		refuse("cannot read %s: %m; name a file from 'slat bench ... --json'", path);
	fclose(file);
	if (text.length > RESULTS_MAX_FILE_BYTES)
		refuse("%s is over the limit of %s; name a file from 'slat bench ... --json'", path,
		       size_text(RESULTS_MAX_FILE_BYTES));
	return text;
}

static bool starts_with(struct text text, const char *prefix)
{
	return text.length >= strlen(prefix) && !memcmp(text.bytes, prefix, strlen(prefix));
}

/* This is how Windows PowerShell saves what it redirects. */
static struct text from_utf16(const char *path, struct text wide)
{
	size_t room = 2 * wide.length;
	struct text text = { .bytes = must_calloc(1, room) };
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	char *in = wide.bytes, *out = text.bytes;

	if (converter == (iconv_t)-1 ||
	    iconv(converter, &in, &wide.length, &out, &room) == (size_t)-1)
		refuse("%s is UTF-16 that cannot be read; save it as UTF-8", path);
	iconv_close(converter);
	free(wide.bytes);
	text.length = (size_t)(out - text.bytes);
	return text;
}

/* To jansson, an object that is cut off inside a word or a number only has a bad token. */
static bool stops_early(struct text text, size_t start, const json_error_t *error)
{
	enum json_error_code code = json_error_code(error);

	return code == json_error_premature_end_of_input ||
	       (code == json_error_invalid_syntax && text.bytes[start] == '{' &&
		text.bytes[text.length - 1] != '}' &&
		start + (size_t)error->position == text.length);
}

static json_t *parse(const char *path, struct text text)
{
	size_t mark = starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
	json_error_t error;
	json_t *json = json_loadb(text.bytes + mark, text.length - mark,
				  JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &error);

	if (json)
		return json;
	if (text.length == mark)
		refuse("%s is empty; " REMEDY, path);
	if (stops_early(text, mark, &error))
		refuse("%s is truncated: its JSON stops at line %d; " REMEDY, path, error.line);
	switch (json_error_code(&error)) {
	case json_error_invalid_utf8:
		refuse("%s is not UTF-8 at line %d; save it as UTF-8", path, error.line);
	case json_error_null_character:
	case json_error_null_byte_in_key:
		refuse("%s has a NUL character in a text, at line %d; take it out", path,
		       error.line);
	case json_error_end_of_input_expected:
		refuse("%s goes on after its JSON ends, at line %d; keep one run in each file",
		       path, error.line);
	default:
		/* jansson quotes the file up to the byte that it stopped at, in mid-character too.
		 */
		for (size_t end = strlen(error.text); end && !is_utf8(error.text);)
			error.text[--end] = '\0';
		refuse("%s is not valid JSON at line %d (%s); " REMEDY, path, error.line,
		       error.text);
	}
}

json_t *results_read(const char *path)
{
	struct text text = read_file(path);
	json_t *results;

	if (starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff"))
		text = from_utf16(path, text);
	results = parse(path, text);
	free(text.bytes);
	results_check(path, results);
	return results;
}
