// SPDX-License-Identifier: MIT
#include "output.h"

#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fail.h"

/* Enough for a byte-order mark and some white space, in UTF-16 too. */
#define SNIFFED_BYTES 64

static bool holds_json(const char *path)
{
	struct stat existing;
	FILE *file;
	int byte = 0;

	if (stat(path, &existing) || !S_ISREG(existing.st_mode) || !(file = fopen(path, "re")))
		return false;
	for (int i = 0; i < SNIFFED_BYTES && byte != EOF && (byte <= ' ' || byte > '~'); i++)
		byte = fgetc(file);
	fclose(file);
	return byte == '{';
}

static bool matches(const char *path, const char *pattern)
{
	return !fnmatch(pattern, path, FNM_EXTMATCH | FNM_CASEFOLD);
}

void output_check(const char *path, char **inputs)
{
	if (!*path)
		refuse("--output is empty; name a file, such as report.html");
	if (holds_json(path))
		refuse("%s holds JSON, which the page would overwrite; give -o a name such as report.html",
		       path);
	/* A longer ending, or one with digits, is a date or a temporary name rather than a format.
	 */
	if (matches(path, "*.[a-z][a-z]?([a-z])?([a-z])") &&
	    !matches(path, "*.@(htm|html|tmp|new|out)"))
		refuse("the report is HTML, which %s would not say; end the name in .html", path);
	for (; *inputs; inputs++)
		if (matches(*inputs, "*.htm?(l)") && !holds_json(*inputs))
			refuse("%s is not a run; to name the page, give -o the whole name, as one word",
			       *inputs);
}

__attribute__((noreturn)) static void cannot_write(const char *path)
{
	fail("cannot write %s: %m; give -o another path", path);
}

static bool write_and_close(FILE *file, const char *text, size_t length)
{
	bool written = file && fwrite(text, 1, length, file) == length;

	return file && !fclose(file) && written;
}

static mode_t default_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

static void replace(const char *path, mode_t mode, const char *text, size_t length)
{
	char *draft;
	int fd;

	/* So that a limit on file sizes is an error, after which the draft can be removed. */
	signal(SIGXFSZ, SIG_IGN);
	must(asprintf(&draft, "%s.XXXXXX", path));
	fd = mkstemp(draft);
	if (fd < 0)
		cannot_write(path);
	/* Some file systems have no modes. */
	fchmod(fd, mode);
	if (!write_and_close(fdopen(fd, "w"), text, length) || rename(draft, path)) {
		int error = errno;

		unlink(draft);
		errno = error;
		cannot_write(path);
	}
	free(draft);
}

void output_save(const char *path, const char *text, size_t length)
{
	struct stat existing;

	if (!strcmp(path, "-")) {
		fwrite(text, 1, length, stdout);
	} else if (stat(path, &existing)) {
		replace(path, default_mode(), text, length);
	} else if (S_ISREG(existing.st_mode)) {
		/* A symbolic link stays one. */
		char *target = realpath(path, NULL);

		if (!target || access(target, W_OK))
			cannot_write(path);
		replace(target, existing.st_mode & 0777, text, length);
		free(target);
	} else if (!write_and_close(fopen(path, "we"), text, length)) {
		cannot_write(path);
	}
}
