/* SPDX-License-Identifier: MIT */
#include "tree/visit.h"

struct visit {
	const struct slat_tree *tree;
	slat_visitor *visitor;
	void *context;
};

static bool visit_table(const struct visit *visit, uint64_t *entries, uint64_t gpa,
			unsigned int level)
{
	const struct slat_format *format = &visit->tree->format;

	for (unsigned int i = 0; i < slat_entries_in(format, level); i++) {
		struct slat_place place = { &entries[i], slat_read(&entries[i]),
					    gpa + i * slat_span(format, level), level };

		if (slat_is_empty(format, place.entry))
			continue;
		if (!visit->visitor(visit->context, &place))
			return false;
		if (slat_is_table(format, place.entry, level) &&
		    !visit_table(visit, slat_entries_below(visit->tree, place.entry), place.gpa,
				 level - 1))
			return false;
	}
	return true;
}

bool slat_visit(const struct slat_tree *tree, slat_visitor *visitor, void *context)
{
	const struct visit visit = { tree, visitor, context };

	return visit_table(&visit, tree->root_entries, 0, slat_top_level(tree));
}
