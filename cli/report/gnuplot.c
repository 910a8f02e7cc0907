// SPDX-License-Identifier: MIT
#include "canvas.h"

#include <ctype.h>
#include <errno.h>
#include <spawn.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fail.h"
#include "results/results.h"

/* As escapes, no byte can end the string, run a command or start a macro. */
static void write_octal(FILE *script, const char *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fprintf(script, "\\%03o", (unsigned char)bytes[i]);
}

void gnuplot_quote(FILE *script, const char *text, size_t max_characters)
{
	size_t characters = 0;

	fputc('"', script);
	for (; *text; text++) {
		const char *instead = NULL;

		if (starts_a_character(*text) && ++characters > max_characters) {
			write_octal(script, "…", strlen("…"));
			break;
		}
		if (iscntrl((unsigned char)*text))
			instead = " ";
		/* The terminal escapes markup, but passes on anything that starts with &#x. */
		else if (*text == '&')
			instead = "&#x26;";
		/* Left as it is, it could start one of gnuplot's \U+ sequences. */
		else if (*text == '\\')
			instead = "&#x5c;";
		write_octal(script, instead ? instead : text, instead ? strlen(instead) : 1);
	}
	fputc('"', script);
}

/* Unlike a pipe, it cannot fill up while gnuplot waits for us. */
static FILE *scratch_file(void)
{
	return must_have(fdopen(must(memfd_create("gnuplot", MFD_CLOEXEC)), "w+"));
}

FILE *gnuplot_begin(void)
{
	return scratch_file();
}

/* Closes @file. The caller frees the text. */
static char *read_all(FILE *file)
{
	size_t size = (size_t)must(lseek(fileno(file), 0, SEEK_END));
	char *text = must_calloc(1, size + 1);

	must(pread(fileno(file), text, size, 0));
	fclose(file);
	return text;
}

static bool run(FILE *script, FILE *output, FILE *errors)
{
	/* Without the user's start-up files, which could redirect or restyle the plot. */
	char *arguments[] = { "gnuplot", "--default-settings", NULL };
	posix_spawn_file_actions_t files;
	int error, status;
	pid_t child;

	must(fseek(script, 0, SEEK_SET));
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, fileno(script), STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&files, fileno(output), STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&files, fileno(errors), STDERR_FILENO);
	error = posix_spawnp(&child, arguments[0], &files, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&files);
	if (error)
		fail("cannot run gnuplot: %s; install it (Debian's gnuplot-nox)", strerror(error));
	must(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)));
	return status == 0;
}

/* gnuplot's titles are its own names for things, which a browser would show as tooltips. */
static void copy_without_titles(FILE *page, const char *svg)
{
	for (const char *title, *end;
	     (title = strstr(svg, "<title>")) && (end = strstr(title, "</title>"));
	     svg = end + strlen("</title>"))
		fwrite(svg, 1, (size_t)(title - svg), page);
	fputs(svg, page);
}

void gnuplot_draw(FILE *script, FILE *page)
{
	FILE *output = scratch_file(), *errors = scratch_file();
	bool succeeded = run(script, output, errors);
	char *drawing = read_all(output), *complaint = read_all(errors);
	const char *svg = strstr(drawing, "<svg");

	fclose(script);
	if (!succeeded || !svg || !strstr(svg, "</svg>"))
		fail("gnuplot drew no plot (%.200s); %s", complaint + strspn(complaint, " \n"),
		     memory_remedy("install version 5.2 or later"));
	copy_without_titles(page, svg);
	free(drawing);
	free(complaint);
}
