/* SPDX-License-Identifier: MIT */
/* The end of a table's life: the grace period, and the free. */
#ifndef SLAT_SRC_TREE_EXPIRE_H
#define SLAT_SRC_TREE_EXPIRE_H

#include "tree/tree.h"

/* Frees a list of flushed tables after a grace period, and then drops one reference to @tree. */
void slat_free_later(struct slat_tree *tree, struct slat_table *batch);

#endif
