/* SPDX-License-Identifier: MIT */
#include "sides/library_host.h"

#include "fail.h"

static void *host_alloc(void *context, size_t bytes)
{
	(void)context;
	task_may_sleep("allocate");
	return object_alloc(object_cache(bytes, CACHE_LINE));
}

static void host_free(void *context, void *memory, size_t bytes)
{
	(void)context;
	(void)bytes;
	object_free(memory);
}

static struct slat_table *host_alloc_table(void *context, size_t bytes, int *node)
{
	struct vm *vm = context;
	struct slat_table *table;

	*node = SLAT_NO_NODE;
	task_may_sleep("allocate");
	if (bytes != PAGE_SIZE)
		fail("asked for a table of %zu bytes", bytes);
	table = object_alloc(vm->headers);
	table->entries = page_alloc();
	virt_to_page(table->entries)->private = (uintptr_t)table;
	return table;
}

static void host_free_table(void *context, struct slat_table *table, size_t bytes)
{
	(void)context;
	(void)bytes;
	page_free(table->entries);
	object_free(table);
}

static struct slat_table *host_find_table(void *context, struct slat_hpa address)
{
	(void)context;
	return (struct slat_table *)pfn_to_page(address.value >> PAGE_SHIFT)->private;
}

static void grace_period_over(struct rcu_head *head)
{
	slat_tables_expired(
		(struct slat_table *)((char *)head - offsetof(struct slat_table, host_data)));
}

static void host_after_grace_period(void *context, struct slat_table *batch)
{
	(void)context;
	call_rcu((struct rcu_head *)batch->host_data, grace_period_over);
}

static void host_relax(void *context)
{
	(void)context;
	cpu_relax();
}

static void host_flush(void *caller, const struct slat_flush *flush)
{
	(void)caller;
	(void)flush;
	count_flush();
}

static uint64_t sum_frames(const struct slat_report *report, uint64_t mask)
{
	uint64_t sum = 0;

	for (; mask; mask &= mask - 1)
		sum += slat_report_page(report, (unsigned int)__builtin_ctzl(mask)).value >>
		       PAGE_SHIFT;
	return sum;
}

static void host_report(void *caller, const struct slat_report *report)
{
	struct effects *effects = &this_task.effects;
	const struct vcpu *vcpu = caller;

	effects->dirty.pages += hweight64(report->dirty);
	effects->accessed.pages += hweight64(report->accessed);
	if (vcpu->vm->log)
		__atomic_fetch_or(&vcpu->vm->log[(report->start.value >> PAGE_SHIFT) / 64],
				  report->dirty, __ATOMIC_SEQ_CST);
	if (vcpu->vm->name_pages) {
		effects->dirty.frame_sum += sum_frames(report, report->dirty);
		effects->accessed.frame_sum += sum_frames(report, report->accessed);
	}
}

static bool host_should_yield(void *caller)
{
	struct vcpu *vcpu = caller;

	return need_resched() || rwlock_is_contended(&vcpu->vm->lock);
}

static void host_yield(void *caller)
{
	struct vcpu *vcpu = caller;
	bool exclusive = vcpu->exclusive;

	(exclusive ? leave_exclusive : leave_shared)(vcpu);
	cond_resched();
	(exclusive ? enter_exclusive : enter_shared)(vcpu);
}

struct slat_host library_host(struct vm *vm)
{
	return (struct slat_host){
		.size = sizeof(struct slat_host),
		.context = vm,
		.table_offset = direct_map_offset,
		.alloc = host_alloc,
		.free = host_free,
		.alloc_table = host_alloc_table,
		.free_table = host_free_table,
		.find_table = host_find_table,
		.after_grace_period = host_after_grace_period,
		.relax = host_relax,
		.flush = host_flush,
		.report = host_report,
		.should_yield = host_should_yield,
		.yield = host_yield,
	};
}
