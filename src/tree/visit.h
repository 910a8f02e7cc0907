/* SPDX-License-Identifier: MIT */
/* Visiting every entry of a tree in order, each table's entry before its contents. Lockless. */
#ifndef SLAT_SRC_TREE_VISIT_H
#define SLAT_SRC_TREE_VISIT_H

#include "tree/change.h"

/* Returns false to end the visit, before it follows a table entry that it has been shown. */
typedef bool slat_visitor(void *context, const struct slat_place *place);

/* Passes over empty entries. False if @visitor ended it. */
bool slat_visit(const struct slat_tree *tree, slat_visitor *visitor, void *context);

#endif
