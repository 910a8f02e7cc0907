/* SPDX-License-Identifier: MIT */
/* Caches of table pages, filled outside the lock. pool.h says how a shrinker shares them. */
#include "pool/pool.h"

#include "bits.h"
#include "compiler.h"
#include "config.h"

/* A cache that slat_cache_create() made, with its own copy of the host. */
struct standalone_cache {
	struct slat_cache cache;
	struct slat_host host;
};

enum slat_result slat_cache_create(const struct slat_host *host, size_t table_bytes,
				   struct slat_cache **cache)
{
	struct standalone_cache *made;
	struct slat_host copy;
	enum slat_result result = slat_host_copy(&copy, host);

	if (result != SLAT_OK)
		return result;
	if (table_bytes < sizeof(uint64_t) || (table_bytes & (table_bytes - 1)))
		return SLAT_BAD_TABLE_SIZE;

	made = copy.alloc(copy.context, sizeof(*made));
	if (!made)
		return SLAT_NO_MEMORY;
	made->host = copy;
	slat_cache_init(&made->cache, &made->host, table_bytes);
	*cache = &made->cache;
	return SLAT_OK;
}

void slat_cache_destroy(struct slat_cache *cache)
{
	if (!cache)
		return;
	slat_cache_trim(cache, 0);
	cache->host->free(cache->host->context, cache, sizeof(struct standalone_cache));
}

/* A shelf's tables, while one thread owns them. */
struct stack {
	struct slat_table *top;
	uint32_t count;
};

static void push(struct stack *stack, struct slat_table *table)
{
	table->next = stack->top;
	stack->top = table;
	stack->count++;
}

static struct slat_table *pop(struct stack *stack)
{
	struct slat_table *table = stack->top;

	stack->top = table->next;
	stack->count--;
	return table;
}

/*
 * Takes the whole list. The cache's user and a shrinker can race here: the exchange gives the list
 * to one of them, and the other finds the shelf empty. Pairs with the release in close_shelf().
 */
static struct stack open_shelf(struct slat_shelf *shelf)
{
	struct slat_table *top = __atomic_load_n(&shelf->tables, __ATOMIC_RELAXED);

	if (top)
		top = __atomic_exchange_n(&shelf->tables, NULL, __ATOMIC_ACQUIRE);
	return (struct stack){ top, top ? __atomic_load_n(&shelf->count, __ATOMIC_RELAXED) : 0 };
}

static void close_shelf(struct slat_shelf *shelf, struct stack stack)
{
	__atomic_store_n(&shelf->count, stack.count, __ATOMIC_RELAXED);
	__atomic_store_n(&shelf->tables, stack.top, __ATOMIC_RELEASE);
}

static size_t count_shelf(const struct slat_shelf *shelf)
{
	if (!__atomic_load_n(&shelf->tables, __ATOMIC_ACQUIRE))
		return 0;
	return __atomic_load_n(&shelf->count, __ATOMIC_RELAXED);
}

static void trim_shelf(struct slat_cache *cache, struct slat_shelf *shelf, size_t tables)
{
	struct stack stack;

	if (count_shelf(shelf) <= tables)
		return;
	for (stack = open_shelf(shelf); stack.count > tables;)
		cache->host->free_table(cache->host->context, pop(&stack), cache->table_bytes);
	close_shelf(shelf, stack);
}

/* The index of @node's shelf, or SLAT_SHELVES. */
static unsigned int find_shelf(const struct slat_cache *cache, int node)
{
	if (node == SLAT_NO_NODE)
		return 0;
	for (unsigned int i = 1; i <= slat_min(cache->nodes, SLAT_CACHE_NODES); i++)
		if (cache->shelves[i].node == node)
			return i;
	return SLAT_SHELVES;
}

static unsigned int find_or_add_shelf(struct slat_cache *cache, int node)
{
	unsigned int index = find_shelf(cache, node);

	if (index < SLAT_SHELVES)
		return index;
	if (!cache->needs_any_node)
		trim_shelf(cache, &cache->shelves[0], 0);
	index = 1 + (unsigned int)(cache->nodes++ % SLAT_CACHE_NODES);
	trim_shelf(cache, &cache->shelves[index], 0);
	cache->shelves[index].node = node;
	return index;
}

struct slat_table *slat_cache_take(struct slat_cache *cache, int node)
{
	unsigned int index = find_shelf(cache, node);
	struct stack stack = { NULL, 0 };
	struct slat_table *table;

	cache->needs_any_node |= !index;
	if (index < SLAT_SHELVES)
		stack = open_shelf(&cache->shelves[index]);
	cache->ran_out |= stack.count <= 1;
	if (!stack.top) {
		cache->missed = true;
		cache->missed_node = node;
		return NULL;
	}

	table = pop(&stack);
	cache->asked |= 1U << index;
	cache->upcoming = (stack.top ? stack.top : table)->entries;
	close_shelf(&cache->shelves[index], stack);
	return table;
}

void slat_cache_put(struct slat_cache *cache, struct slat_table *table, int node)
{
	struct slat_shelf *shelf = &cache->shelves[find_or_add_shelf(cache, node)];
	struct stack stack = open_shelf(shelf);

	push(&stack, table);
	close_shelf(shelf, stack);
}

static struct slat_table *alloc_table(const struct slat_cache *cache, int wanted)
{
	const struct slat_host *host = cache->host;
	int node = wanted;
	struct slat_table *table = host->alloc_table(host->context, cache->table_bytes, &node);

	if (!table && wanted != SLAT_NO_NODE) {
		node = SLAT_NO_NODE;
		table = host->alloc_table(host->context, cache->table_bytes, &node);
	}
	if (table)
		table->node = (int16_t)slat_valid_node(node);
	return table;
}

/*
 * The list is off its shelf meanwhile, so direct reclaim in the allocator cannot shrink it. New
 * tables are taken in the order that they came in: if their pages ascend, so do later scans, which
 * hardware then prefetches across them.
 */
static bool try_fill_shelf(struct slat_cache *cache, unsigned int index, size_t tables)
{
	struct slat_shelf *shelf = &cache->shelves[index];
	struct slat_table *table;
	struct stack stack;

	if (count_shelf(shelf) >= tables)
		return true;
	stack = open_shelf(shelf);
	for (struct slat_table **link = &stack.top;
	     stack.count < slat_min(tables, ~0U) &&
	     (table = alloc_table(cache, index ? shelf->node : SLAT_NO_NODE));
	     link = &table->next) {
		table->next = *link;
		*link = table;
		stack.count++;
	}
	close_shelf(shelf, stack);
	return stack.count >= tables;
}

static SLAT_NOINLINE enum slat_result restock(struct slat_cache *cache, size_t tables)
{
	/* If memory is short, it goes to the shelf that an operation is waiting for. */
	unsigned int first = cache->missed ? find_or_add_shelf(cache, cache->missed_node) : 0;
	uint32_t asked = cache->asked | (uint32_t)cache->missed << first;

	if (asked || !cache->stocked)
		cache->stocked = asked ? asked : 1;
	cache->asked = 0;
	cache->missed = false;
	cache->ran_out = false;

	for (unsigned int turn = 0; turn < SLAT_SHELVES; turn++) {
		unsigned int index = (first + turn) % SLAT_SHELVES;

		if ((cache->stocked >> index & 1) && !try_fill_shelf(cache, index, tables))
			return SLAT_NO_MEMORY;
	}
	return SLAT_OK;
}

/* An embedder may call this before every fault, and few faults take a table. */
enum slat_result slat_cache_fill(struct slat_cache *cache, size_t tables)
{
	uint32_t stocked = cache->stocked;

	if (slat_likely(!cache->asked && !cache->missed))
		while (stocked && count_shelf(&cache->shelves[slat_first_bit(stocked)]) >= tables)
			if (!(stocked &= stocked - 1))
				return SLAT_OK;
	return restock(cache, tables);
}

/* The node is only a preference, so with no memory left any other shelf serves. */
bool slat_cache_try_refill(struct slat_cache *cache, size_t tables)
{
	if (slat_cache_fill(cache, tables) == SLAT_OK ||
	    count_shelf(&cache->shelves[find_or_add_shelf(cache, cache->missed_node)]))
		return true;

	for (unsigned int i = 0; i < SLAT_SHELVES; i++) {
		struct stack stack = open_shelf(&cache->shelves[i]);

		if (stack.top) {
			slat_cache_put(cache, pop(&stack), cache->missed_node);
			close_shelf(&cache->shelves[i], stack);
			return true;
		}
	}
	return false;
}

void slat_cache_trim(struct slat_cache *cache, size_t tables)
{
	for (unsigned int i = 0; i < SLAT_SHELVES; i++)
		trim_shelf(cache, &cache->shelves[i], tables);
}

void slat_cache_start_over(struct slat_cache *cache)
{
	slat_cache_trim(cache, 0);
	cache->asked = 0;
	cache->stocked = 0;
	cache->ran_out = false;
	cache->missed = false;
}

size_t slat_cache_count(const struct slat_cache *cache)
{
	size_t tables = 0;

	for (unsigned int i = 0; i < SLAT_SHELVES; i++)
		tables += count_shelf(&cache->shelves[i]);
	return tables;
}

void slat_cache_steal(struct slat_cache *cache, struct slat_table **list)
{
	for (unsigned int i = 0; i < SLAT_SHELVES; i++) {
		struct slat_table *table = open_shelf(&cache->shelves[i]).top;

		while (table) {
			struct slat_table *next = table->next;

			table->next = *list;
			*list = table;
			table = next;
		}
	}
}

size_t slat_free_tables(const struct slat_host *host, struct slat_table *list, size_t table_bytes)
{
	size_t freed = 0;

	for (struct slat_table *next; list; list = next, freed++) {
		next = list->next;
		host->free_table(host->context, list, table_bytes);
	}
	return freed;
}

size_t slat_cache_shrink(struct slat_cache *cache)
{
	struct slat_table *list = NULL;

	slat_cache_steal(cache, &list);
	return slat_free_tables(cache->host, list, cache->table_bytes);
}
