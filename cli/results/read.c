// SPDX-License-Identifier: MIT
#include "results.h"

#include <iconv.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "size.h"

#define REMEDY "save the output of 'slat bench ... --json' again"
/* Keeps sums and plots finite. */
#define MAX_VALUE 1e18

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
	case json_error_end_of_input_expected:
		refuse("%s goes on after its JSON ends, at line %d; keep one run in each file",
		       path, error.line);
	default:
		refuse("%s is not valid JSON at line %d (%s); " REMEDY, path, error.line,
		       error.text);
	}
}

static void expect(bool holds, const char *path, const char *member, const char *kind)
{
	if (!holds)
		refuse("%s is damaged: '%.*s' must be %s; " REMEDY, path,
		       (int)RESULTS_MAX_TEXT_BYTES, member, kind);
}

static void check_length(const char *path, const char *text)
{
	if (strlen(text) > RESULTS_MAX_TEXT_BYTES)
		refuse("%s has a text of over %u bytes; shorten the one that starts '%.20s'", path,
		       RESULTS_MAX_TEXT_BYTES, text);
}

static void check_text(const char *path, const json_t *object, const char *member)
{
	const char *text = text_member(object, member);

	expect(text, path, member, "text");
	check_length(path, text);
}

static void check_flat_object(const char *path, const json_t *parent, const char *member)
{
	json_t *object = json_object_get(parent, member), *value;
	const char *key;

	expect(json_is_object(object), path, member, "an object");
	if (json_object_size(object) > RESULTS_MAX_MEMBERS)
		refuse("%s has over %u members in '%s'; " REMEDY, path, RESULTS_MAX_MEMBERS,
		       member);
	json_object_foreach(object, key, value) {
		check_length(path, key);
		if (!json_is_number(value) && !json_is_boolean(value))
			check_text(path, object, key);
	}
}

static void check_measurement(const char *path, const json_t *measurement)
{
	json_t *value = json_object_get(measurement, "value");

	check_flat_object(path, measurement, "case");
	check_text(path, measurement, "phase");
	check_text(path, measurement, "metric");
	check_text(path, measurement, "unit");
	expect(json_is_number(value) && json_number_value(value) >= 0 &&
		       json_number_value(value) <= MAX_VALUE,
	       path, "value", "a number from 0 to 1e18");
}

static void check_version(const char *path, const json_t *results)
{
	const char *format = text_member(results, "format");
	double version = number_member(results, "version");

	if (!format || strcmp(format, RESULTS_FORMAT) != 0)
		refuse("%s is JSON, but not slat's results; name a file from 'slat bench ... --json'",
		       path);
	expect(version >= 1, path, "version", "a number from 1 on");
	if (version > RESULTS_VERSION)
		refuse("%s has format version %g, and this slat reads up to %d; use a newer slat",
		       path, version, RESULTS_VERSION);
}

static void check(const char *path, const json_t *results)
{
	json_t *measurements = json_object_get(results, "measurements"), *measurement;
	json_t *host = json_object_get(results, "host");
	size_t index;

	check_version(path, results);
	check_text(path, results, "slat_version");
	check_text(path, results, "date");
	check_text(path, results, "label");
	check_text(path, results, "experiment");
	check_flat_object(path, results, "host");
	check_text(path, host, "backend");
	check_text(path, host, "module");
	check_text(path, host, "execution");
	check_flat_object(path, results, "parameters");
	check_flat_object(path, results, "settings");
	expect(json_array_size(measurements), path, "measurements", "a list that is not empty");
	json_array_foreach(measurements, index, measurement)
		check_measurement(path, measurement);
}

json_t *results_read(const char *path)
{
	struct text text = read_file(path);
	json_t *results;

	if (starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff"))
		text = from_utf16(path, text);
	results = parse(path, text);
	free(text.bytes);
	check(path, results);
	return results;
}
