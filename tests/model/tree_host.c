/* SPDX-License-Identifier: MIT */
/* The host's callbacks for a tree: flushing and yielding. Other files supply the rest. */
#include "caches.h"
#include "hardware/check.h"
#include "kvm.h"
#include "late_bits.h"
#include "vm_host.h"

static void check_flush(const struct slat_flush *flush)
{
	uint64_t start = flush->range.start.value, bytes = flush->range.bytes;

	require(bytes && (start | bytes) % span(0) == 0 && start < span(arch->levels) &&
			bytes <= span(arch->levels) - start,
		"a flush of the bad range %#" PRIx64 "+%#" PRIx64, start, bytes);
	if (flush->leaf_level == SLAT_ANY_LEVEL)
		return;
	require(!flush->tables, "a level hint on a flush of tables");
	/* A split leaves huge translations cached behind small leaves, unless it breaks first. */
	require(arch->break_before_make, "a level hint on a format that splits in place");
}

static void flush_cpus(void *caller, const struct slat_flush *flush)
{
	require(caller == me && me->mode != MODE_UNLOCKED, "a flush from outside the mode");
	check_flush(flush);
	if (kvm_flush_if_owed())
		return;
	expect_marks_unlocked();
	machine_step(false);
	trace_step();
	trace_write(machine.cpus);
	finish_late_accesses(flush->range);
	for (size_t i = 0; i < CPU_COUNT; i++)
		cpu_flush(&machine.cpus[i], flush);
	if (flush->tables)
		frames_flushed(flush->range);
	machine.last_flush = *flush;
	machine.count.flushes++;
	machine_step(true);
}

static void flush_one_cpu(void *caller, const struct slat_flush *flush)
{
	require(caller == me && me->mode != MODE_UNLOCKED, "a flush from outside the mode");
	require(arch->flush_on_relax, "a local flush on hardware that needs none");
	check_flush(flush);
	trace_step();
	trace_write(machine.cpus);
	cpu_flush(&machine.cpus[machine.faulting_cpu], flush);
	machine.count.local_flushes++;
}

static bool should_yield(void *caller)
{
	require(caller == me, "should_yield() got the wrong caller");
	machine.count.yield_offers++;
	me->reads_since_offer = 0;
	return machine.wants_yield();
}

static void yield(void *caller)
{
	enum mode mode = me->mode;

	require(caller == me, "yield() got the wrong caller");
	machine.count.yields++;
	kvm_flush_if_owed();
	leave();
	machine_step(false);
	/* A tracer tries every order anyway. */
	if (me != MAIN_THREAD && !tracer)
		thread_wait();
	enter(mode);
}

static void assert_mode(void *caller, enum slat_mode mode)
{
	static const enum mode least[] = { [SLAT_LOCKLESS] = MODE_LOCKLESS,
					   [SLAT_SHARED] = MODE_SHARED,
					   [SLAT_EXCLUSIVE] = MODE_EXCLUSIVE };

	machine.count.asserted[mode]++;
	if (me->mode < least[mode] && machine.on_wrong_mode)
		machine.on_wrong_mode();
	require(caller == me && me->mode >= least[mode], "an operation outside its mode");
}

static void report(void *caller, const struct slat_report *leaves)
{
	log_report(caller, leaves);
	if (has_kvm_format())
		kvm_log_report(leaves);
}

static void relax(void *context)
{
	(void)context;
	thread_wait();
}

void tree_host_start(struct slat_host *host)
{
	host->size = sizeof(*host);
	memory_start(host);
	host->flush = flush_cpus;
	if (!machine.options.exclusive_only)
		host->after_grace_period = grace_after;
	if (machine.options.tells_nodes)
		host->node_of = tell_node;
	if (machine.options.vm)
		vm_host_start(host);
	if (arch->needs_cache_maintenance)
		host->maintain_caches = maintain_caches;
	if (machine.options.minimal_host)
		return;
	host->flush_local = flush_one_cpu;
	host->relax = relax;
	host->assert_mode = assert_mode;
	host->report = report;
	host->should_yield = should_yield;
	host->yield = yield;
}
