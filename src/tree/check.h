/* SPDX-License-Identifier: MIT */
#ifndef SLAT_SRC_TREE_CHECK_H
#define SLAT_SRC_TREE_CHECK_H

#include "tree/change.h"

/* What is wrong with the leaf at @place, or NULL. */
typedef const char *slat_leaf_checker(void *context, const struct slat_place *place);

/* slat_tree_check(), which also asks @checker about each leaf. */
enum slat_result slat_check_tree_and_leaves(struct slat_tree *tree, slat_leaf_checker *checker,
					    void *context, struct slat_problem *problem);

#endif
