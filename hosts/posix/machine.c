/* SPDX-License-Identifier: MIT */
/* Making and destroying a slat_posix, and the host that it gives its VM. */
#include "machine.h"

#include <stdlib.h>

#include "config.h"
#include "pages.h"
#include "relax.h"
#include "shrink.h"
#include "thread_list.h"

#define KNOWN_FLAGS (SLAT_POSIX_PML | SLAT_POSIX_NO_PLACEMENT | SLAT_POSIX_NO_MEMBARRIER)

static void after_grace_period(void *context, struct slat_table *batch)
{
	slat_grace_defer(&((struct slat_posix *)context)->grace, batch);
}

static void wait_for_grace_period(void *caller)
{
	slat_grace_wait(&((struct slat_posix_thread *)caller)->posix->grace);
}

static void pass_report_on(void *caller, const struct slat_report *report)
{
	const struct slat_posix *posix = ((struct slat_posix_thread *)caller)->posix;

	posix->config.report(posix->config.context, report);
}

/* A software TLB never keeps what made it fault: it walks again. */
static void flush_local(void *caller, const struct slat_flush *flush)
{
	(void)caller;
	(void)flush;
}

static enum slat_result create_vm(struct slat_posix *posix)
{
	const struct slat_host host = {
		.size = sizeof(host),
		.context = posix,
		.alloc = slat_posix_alloc_handle,
		.free = slat_posix_free_handle,
		.alloc_table = slat_nodes_alloc_table,
		.free_table = slat_nodes_free_table,
		.find_table = slat_table_heap_find,
		.after_grace_period = after_grace_period,
		.relax = slat_relax_thread,
		.flush = slat_shoot_down,
		.flush_local = flush_local,
		.report = posix->config.report ? pass_report_on : NULL,
		.should_yield = slat_lock_should_yield,
		.yield = slat_lock_yield,
		.node_of = slat_nodes_find,
		.enter = slat_lock_enter,
		.leave = slat_lock_leave,
		.wait_for_grace_period = wait_for_grace_period,
		.find_page = slat_pages_find,
	};
	const struct slat_tree_config config = {
		.size = sizeof(config),
		.format = posix->config.format,
		.host = &host,
		.flags = (posix->config.tree_flags & ~SLAT_TREE_PML) |
			 (posix->config.flags & SLAT_POSIX_PML ? SLAT_TREE_PML : 0),
		.leaf_sizes = posix->config.leaf_sizes,
	};
	enum slat_result result;

	posix->destroyer = slat_threads_claim(posix);
	result = posix->destroyer ? slat_shrink_enlist(posix, &host) : SLAT_NO_MEMORY;
	if (result == SLAT_OK)
		result = slat_vm_create(&config, &posix->vm);
	if (result == SLAT_OK)
		slat_shrink_watch(posix);
	return result;
}

static enum slat_result read_config(struct slat_posix_config *copy,
				    const struct slat_posix_config *config,
				    struct slat_format_storage *default_format)
{
	enum slat_result result = slat_config_copy(copy, sizeof(*copy), config);

	/* This host reads the engine's private description of a format. */
	if (slat_version() != SLAT_VERSION_NUMBER)
		return SLAT_BAD_VERSION;
	if (result == SLAT_OK && !copy->format)
		result = slat_format_make(&SLAT_FORMAT_CONFIG(SLAT_FORMAT_EPT), default_format,
					  &copy->format);
	if (result != SLAT_OK)
		return result;
	if (copy->flags & ~KNOWN_FLAGS)
		return SLAT_BAD_FLAGS;
	if ((copy->flags & SLAT_POSIX_PML) && !copy->format->hardware_sets_dirty)
		return SLAT_NO_DIRTY_BIT;
	if (copy->page_bytes % slat_format_span(copy->format, 0) ||
	    (copy->page_bytes & (copy->page_bytes - 1)))
		return SLAT_MISALIGNED;
	return SLAT_OK;
}

/*
 * Machines whose background thread may not have ended yet. On a busy host, joining it would take a
 * time slice, so that is left to a later call.
 */
static struct slat_posix *destroyed;

static void free_later(struct slat_posix *posix)
{
	do
		posix->next = __atomic_load_n(&destroyed, __ATOMIC_RELAXED);
	while (!__sync_bool_compare_and_swap(&destroyed, posix->next, posix));
}

static void free_destroyed(bool wait)
{
	struct slat_posix *next = __atomic_exchange_n(&destroyed, NULL, __ATOMIC_ACQUIRE);

	while (next) {
		struct slat_posix *posix = next;

		next = posix->next;
		if (slat_grace_try_join(&posix->grace, wait))
			free(posix);
		else
			free_later(posix);
	}
}

/* No thread may be left in this code when it is unloaded. */
__attribute__((destructor)) static void join_all_threads(void)
{
	free_destroyed(true);
}

static void free_machine(struct slat_posix *posix)
{
	slat_shrink_delist(posix);
	slat_grace_stop(&posix->grace);
	slat_table_heap_release(&posix->tables);
	slat_threads_free_all(posix);
	free_destroyed(false);
	free_later(posix);
}

enum slat_result slat_posix_create(const struct slat_posix_config *config,
				   struct slat_posix **posix)
{
	struct slat_posix_config copy;
	struct slat_format_storage default_format;
	enum slat_result result = read_config(&copy, config, &default_format);
	struct slat_posix *made;

	if (result != SLAT_OK)
		return result;
	made = slat_posix_alloc(sizeof(*made));
	if (!made || !slat_grace_start(&made->grace, made)) {
		free(made);
		return SLAT_NO_MEMORY;
	}

	made->format = *copy.format;
	made->config = copy;
	made->config.format = &made->format;
	made->membarrier =
		!(copy.flags & SLAT_POSIX_NO_MEMBARRIER) && slat_section_try_membarrier();
	slat_lock_init(&made->lock);
	slat_shootdowns_init(&made->shootdowns);
	slat_table_heap_init(&made->tables);
	slat_nodes_probe(made);

	result = create_vm(made);
	if (result == SLAT_OK)
		*posix = made;
	else
		free_machine(made);
	return result;
}

enum slat_result slat_posix_destroy(struct slat_posix *posix)
{
	enum slat_result result;

	if (!posix)
		return SLAT_OK;
	result = slat_vm_destroy(posix->vm, posix->destroyer);
	if (result == SLAT_OK)
		free_machine(posix);
	return result;
}

struct slat_vm *slat_posix_vm(const struct slat_posix *posix)
{
	return posix->vm;
}
