/* SPDX-License-Identifier: MIT */
#include "shrink.h"

#include "machine.h"

/* Guards the other two. The shrinker exists while there are machines. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct slat_posix *machines;
static struct slat_shrinker *shrinker;

/* The shrinker outlives the machine whose host it copies, but uses nothing of the context. */
enum slat_result slat_shrink_enlist(struct slat_posix *posix, const struct slat_host *host)
{
	enum slat_result result = SLAT_OK;

	pthread_mutex_lock(&mutex);
	if (!machines)
		result = slat_shrinker_create(host, &shrinker);
	if (result == SLAT_OK) {
		posix->next = machines;
		machines = posix;
	}
	pthread_mutex_unlock(&mutex);
	return result;
}

void slat_shrink_watch(struct slat_posix *posix)
{
	slat_vm_set_shrinker(posix->vm, shrinker);
}

void slat_shrink_delist(struct slat_posix *posix)
{
	struct slat_posix **link = &machines;

	pthread_mutex_lock(&mutex);
	while (*link && *link != posix)
		link = &(*link)->next;
	if (*link)
		*link = posix->next;
	if (!machines) {
		slat_shrinker_destroy(shrinker);
		shrinker = NULL;
	}
	pthread_mutex_unlock(&mutex);
}

size_t slat_posix_shrink(size_t tables)
{
	size_t freed = 0;

	pthread_mutex_lock(&mutex);
	if (machines)
		freed = slat_shrinker_scan(shrinker, tables);
	for (struct slat_posix *posix = machines; posix; posix = posix->next)
		slat_table_heap_trim(&posix->tables);
	pthread_mutex_unlock(&mutex);
	return freed;
}
