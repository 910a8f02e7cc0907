/* SPDX-License-Identifier: MIT */
/* Making and destroying trees. */
#include "tree/tree.h"

#include "config.h"
#include "pool/cache.h"
#include "tree/backoff.h"
#include "tree/expire.h"
#include "tree/link.h"

static enum slat_result check_config(const struct slat_tree_config *config,
				     const struct slat_host *host)
{
	if (!config->format)
		return SLAT_BAD_FORMAT;
	if (config->flags & ~(SLAT_TREE_NX_HUGE_PAGES | SLAT_TREE_EXECUTE_ONLY | SLAT_TREE_PML))
		return SLAT_BAD_FLAGS;
	if (config->leaf_sizes > config->format->max_leaf_level + 1)
		return SLAT_BAD_LEVEL;
	if (!host->find_table || !host->flush || !host->should_yield != !host->yield)
		return SLAT_BAD_HOST;
	return SLAT_OK;
}

static bool allows_execute_only(const struct slat_tree_config *config)
{
	const struct slat_format *format = config->format;

	/* The NX rule leaves such a huge leaf with no permission, which can mean a table. */
	if ((config->flags & SLAT_TREE_NX_HUGE_PAGES) && (format->table_mask & format->execute))
		return false;
	return (config->flags & SLAT_TREE_EXECUTE_ONLY) != 0;
}

static void init_tree(struct slat_tree *tree, const struct slat_tree_config *config,
		      const struct slat_host *host)
{
	const struct slat_format *format = config->format;
	const bool execute_only = allows_execute_only(config);

	__builtin_memset(tree, 0, sizeof(*tree));
	tree->format = *format;
	tree->host = *host;
	tree->plain_gpa_limit = slat_format_is_plain(format) ? slat_gpa_limit(format) : 0;
	if (!host->maintain_caches && !format->caches_absence)
		tree->plain_fault_limit = tree->plain_gpa_limit;
	tree->bad_hpa_bits = ~slat_address_of(format, format->address_mask);
	for (unsigned int level = 0; level <= format->levels; level++)
		tree->offset_mask[level] = slat_span(format, level) - 1;
	tree->nx_huge_pages = (config->flags & SLAT_TREE_NX_HUGE_PAGES) != 0;
	tree->max_leaf_level = config->leaf_sizes ? config->leaf_sizes - 1 : format->max_leaf_level;
	tree->table_bytes = slat_format_table_bytes(format);
	tree->references = 1;
	tree->counts.tables = 1;

	for (unsigned int type = 0; type < SLAT_MEMORY_TYPES; type++)
		for (unsigned int permissions = 0; permissions <= SLAT_RWX; permissions++)
			if (slat_can_encode(format, permissions, (enum slat_memory_type)type,
					    execute_only))
				tree->new_leaf[type][permissions] = slat_new_leaf(
					format, permissions, (enum slat_memory_type)type);
}

static bool try_add_backoff(struct slat_tree *tree)
{
	struct slat_backoff *backoff = tree->host.alloc(tree->host.context, sizeof(*backoff));

	if (backoff)
		__builtin_memset(backoff, 0, sizeof(*backoff));
	tree->marks.backoff = backoff;
	return backoff != NULL;
}

void slat_tree_free(struct slat_tree *tree)
{
	const struct slat_host *host = &tree->host;

	if (tree->marks.backoff)
		host->free(host->context, tree->marks.backoff, sizeof(struct slat_backoff));
	host->free(host->context, tree, sizeof(*tree));
}

static enum slat_result add_root(struct slat_tree *tree)
{
	const struct slat_host *host = &tree->host;
	const size_t bytes = slat_format_root_bytes(&tree->format);
	int node = SLAT_NO_NODE;
	struct slat_table *root = host->alloc_table(host->context, bytes, &node);

	if (!root)
		return SLAT_NO_MEMORY;
	/* The other tables come from the same window, and entries could not point at them. */
	if (slat_table_hpa(tree, root) >= slat_hpa_limit(&tree->format)) {
		host->free_table(host->context, root, bytes);
		return SLAT_HPA_TOO_LARGE;
	}
	slat_table_init(tree, root, 0, slat_top_level(tree));
	root->node = (int16_t)slat_valid_node(node);
	slat_table_clear(tree, root);
	tree->root = root;
	tree->root_entries = root->entries;
	return SLAT_OK;
}

enum slat_result slat_tree_create(const struct slat_tree_config *config, struct slat_tree **tree)
{
	struct slat_tree_config copy;
	struct slat_host host;
	struct slat_tree *made;
	enum slat_result result = slat_config_copy(&copy, sizeof(copy), config);

	if (result == SLAT_OK)
		result = slat_host_copy(&host, copy.host);
	if (result == SLAT_OK)
		result = check_config(&copy, &host);
	if (result != SLAT_OK)
		return result;

	made = host.alloc(host.context, sizeof(*made));
	if (!made)
		return SLAT_NO_MEMORY;
	init_tree(made, &copy, &host);

	result = !made->nx_huge_pages || try_add_backoff(made) ? add_root(made) : SLAT_NO_MEMORY;
	if (result != SLAT_OK) {
		slat_tree_free(made);
		return result;
	}
	*tree = made;
	return SLAT_OK;
}

static bool has_entries(const struct slat_tree *tree)
{
	unsigned int count = slat_entries_in(&tree->format, slat_top_level(tree));

	for (unsigned int i = 0; i < count; i++)
		if (slat_is_present(&tree->format, slat_peek(&tree->root_entries[i])))
			return true;
	return false;
}

enum slat_result slat_tree_destroy(struct slat_tree *tree)
{
	if (!tree)
		return SLAT_OK;
	if (slat_tree_has_workers(tree) || has_entries(tree))
		return SLAT_IN_USE;

	/* The embedder's reference goes with the root. */
	slat_free_later(tree, tree->root);
	return SLAT_OK;
}

struct slat_hpa slat_tree_root(const struct slat_tree *tree)
{
	return SLAT_HPA(slat_table_hpa(tree, tree->root));
}
