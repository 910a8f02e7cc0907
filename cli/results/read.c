// SPDX-License-Identifier: MIT
#include "results.h"

#include <iconv.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "size.h"

#define UTF8_MARK "\xef\xbb\xbf"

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
	if (!text.length)
		refuse("%s is empty; " RESULTS_REMEDY, path);
	if (text.length > RESULTS_MAX_FILE_BYTES)
		refuse("%s is over the limit of %s; name a file from 'slat bench ... --json'", path,
		       size_text(RESULTS_MAX_FILE_BYTES));
	return text;
}

/* UTF-16 with a byte-order mark is how Windows PowerShell saves what it redirects. */
static char *to_utf8(const char *path, struct text file)
{
	const bool wide = !memcmp(file.bytes, "\xff\xfe", 2) || !memcmp(file.bytes, "\xfe\xff", 2);
	iconv_t converter = iconv_open("UTF-8", wide ? "UTF-16" : "UTF-8");
	size_t room = 2 * file.length;
	char *text = must_calloc(1, room + sizeof(UTF8_MARK)), *in = file.bytes, *out = text;

	if (converter == (iconv_t)-1)
		fail("cannot decode %s: %m; save it as UTF-8", path);
	iconv(converter, &in, &file.length, &out, &room);
	iconv_close(converter);
	free(file.bytes);
	/* JSON has no NUL, but other wide encodings decode to text that is full of them. */
	if (file.length || strchr(text, '\0') != out)
		refuse("%s is not UTF-8, or UTF-16 with a byte-order mark; save it as UTF-8", path);
	return text;
}

json_t *results_read(const char *path)
{
	char *text = to_utf8(path, read_file(path));
	const size_t mark = memcmp(text, UTF8_MARK, strlen(UTF8_MARK)) ? 0 : strlen(UTF8_MARK);
	json_error_t error;
	json_t *results =
		json_loads(text + mark, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &error);

	if (!results) {
		/* jansson quotes the file up to where it stopped, in mid-character too. */
		for (size_t end = strlen(error.text); end && !is_utf8(error.text);)
			error.text[--end] = '\0';
		refuse("%s is not valid JSON at line %d (%s); " RESULTS_REMEDY, path, error.line,
		       error.text);
	}
	free(text);
	results_check(path, results);
	return results;
}
