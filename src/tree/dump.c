/* SPDX-License-Identifier: MIT */
/*
 * Prints a tree, indented by level:
 *
 *	0x0-0x7fffffffff table at 0x1000
 *	  0x0-0x3fffffff table at 0x2000
 *	    0x200000-0x5fffff -> 0x40000000 2 x 2M rw- granted rwx normal accessed dirty
 */
#include "tree/marks.h"
#include "tree/visit.h"

struct line {
	char text[160];
	size_t length;
};

struct dump {
	const struct slat_tree *tree;
	slat_printer *print;
	void *context;
	/* The run of leaves that has not been printed yet. */
	struct slat_place first;
	uint64_t leaves;
};

static void add_text(struct line *line, const char *text)
{
	while (*text && line->length + 1 < sizeof(line->text))
		line->text[line->length++] = *text++;
	line->text[line->length] = '\0';
}

static void add_number(struct line *line, const char *prefix, uint64_t number, unsigned int base)
{
	char digits[21];
	size_t first = sizeof(digits) - 1;

	digits[first] = '\0';
	do
		digits[--first] = "0123456789abcdef"[number % base];
	while (number /= base);
	add_text(line, prefix);
	add_text(line, &digits[first]);
}

static void add_permissions(struct line *line, const char *prefix, unsigned int permissions)
{
	add_text(line, prefix);
	add_text(line, permissions & SLAT_READ ? "r" : "-");
	add_text(line, permissions & SLAT_WRITE ? "w" : "-");
	add_text(line, permissions & SLAT_EXECUTE ? "x" : "-");
}

static void begin_line(struct line *line, const struct slat_tree *tree,
		       const struct slat_place *place, uint64_t entries)
{
	line->length = 0;
	for (unsigned int level = place->level; level < slat_top_level(tree); level++)
		add_text(line, "  ");
	add_number(line, "0x", place->gpa, 16);
	add_number(line, "-0x", place->gpa + entries * slat_span(&tree->format, place->level) - 1,
		   16);
}

static void print_run(struct dump *dump)
{
	static const char types[][sizeof(" non-cacheable")] = { " normal", " non-cacheable",
								" device" };
	static const char units[][2] = { "", "K", "M", "G", "T", "P" };
	const struct slat_format *format = &dump->tree->format;
	struct slat_leaf_state leaf = slat_format_decode(format, dump->first.entry);
	unsigned int shift = format->shift[dump->first.level];
	struct line line;

	if (!dump->leaves)
		return;
	begin_line(&line, dump->tree, &dump->first, dump->leaves);
	add_number(&line, " -> 0x", slat_address_of(format, dump->first.entry), 16);
	add_number(&line, " ", dump->leaves, 10);
	add_number(&line, " x ", SLAT_BIT(shift % 10), 10);
	add_text(&line, units[shift / 10]);
	add_permissions(&line, " ", leaf.allowed);
	if (leaf.granted != leaf.allowed)
		add_permissions(&line, " granted ", leaf.granted);
	add_text(&line, types[leaf.type]);
	add_text(&line, leaf.accessed ? " accessed" : "");
	add_text(&line, leaf.dirty ? " dirty" : "");
	dump->print(dump->context, line.text);
	dump->leaves = 0;
}

static bool continues_run(const struct dump *dump, const struct slat_place *place)
{
	const struct slat_format *format = &dump->tree->format;
	uint64_t offset = dump->leaves * slat_span(format, place->level);

	return place->level == dump->first.level && place->gpa == dump->first.gpa + offset &&
	       place->entry == slat_advanced(format, dump->first.entry, offset);
}

static bool dump_entry(void *context, const struct slat_place *place)
{
	struct dump *dump = context;
	const struct slat_format *format = &dump->tree->format;
	struct line line;

	if (slat_is_leaf(format, place->entry, place->level)) {
		if (!continues_run(dump, place))
			print_run(dump);
		if (!dump->leaves++)
			dump->first = *place;
		return true;
	}

	print_run(dump);
	begin_line(&line, dump->tree, place, 1);
	if (slat_is_table(format, place->entry, place->level)) {
		add_number(&line, " table at 0x", slat_address_of(format, place->entry), 16);
		if (slat_mark_of(slat_table_below(dump->tree, place->entry)) != SLAT_UNMARKED)
			add_text(&line, ", made for a fetch");
	} else {
		add_number(&line,
			   slat_is_frozen(format, place->entry) ? " frozen 0x" : " absent 0x",
			   place->entry, 16);
	}
	dump->print(dump->context, line.text);
	return true;
}

void slat_tree_dump(const struct slat_tree *tree, slat_printer *print, void *context)
{
	struct dump dump = { .tree = tree, .print = print, .context = context };

	slat_visit(tree, dump_entry, &dump);
	print_run(&dump);
}
