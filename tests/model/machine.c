/* SPDX-License-Identifier: MIT */
#include "machine.h"

#include "caches.h"
#include "hardware/check.h"
#include "inspect.h"
#include "late_bits.h"
#include "slots.h"
#include "vm_host.h"

struct machine machine;
bool exhaustive;

void machine_step(bool after_change)
{
	if (machine.at_each_step)
		machine.at_each_step();
	if (after_change || !me->strides)
		thread_step();
}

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
	require(arch->caches_denials, "a local flush on hardware that needs none");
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
	leave();
	machine_step(false);
	/* A tracer tries every order anyway. */
	if (me != MAIN_THREAD && !tracer)
		thread_wait();
	enter(mode);
}

static void relax(void *context)
{
	(void)context;
	thread_wait();
}

static void build_host(struct slat_host *host)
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
	host->report = log_report;
	host->should_yield = should_yield;
	host->yield = yield;
}

void machine_equip(struct thread *thread)
{
	struct slat_worker_config config = { .size = sizeof(config), .caller = thread };
	struct slat_agent_config agent = { .size = sizeof(agent), .caller = thread };

	if (machine.vm) {
		assert_ok(slat_agent_create(machine.vm, &agent, &thread->agent));
		return;
	}
	assert_ok(slat_cache_create(&machine.host, slat_format_table_bytes(arch_format()),
				    &thread->cache));
	config.cache = thread->cache;
	assert_ok(slat_worker_create(machine.tree, &config, &thread->worker));
}

void machine_start(struct machine_options options)
{
	struct slat_tree_config config = {
		.size = sizeof(config),
		.format = arch_format(),
		.host = &machine.host,
		.flags = options.tree_flags,
		.leaf_sizes = options.leaf_sizes,
	};
	uint64_t root;

	for (size_t i = 0; i < CPU_COUNT; i++)
		cpu_reset(&machine.cpus[i]);
	machine = (struct machine){ .options = options, .wants_yield = lock_is_wanted };
	threads_reset();
	grace_reset();
	log_reset();
	caches_reset();
	late_bits_reset();
	nodes_reset();
	build_host(&machine.host);

	if (options.vm) {
		config.flags |= options.without_pml ? 0 : SLAT_TREE_PML;
		slots_reset();
		assert_ok(slat_vm_create(&config, &machine.vm));
		machine.tree = (struct slat_tree *)slat_vm_tree(machine.vm);
	} else {
		assert_ok(slat_tree_create(&config, &machine.tree));
	}
	root = slat_tree_root(machine.tree).value;
	machine.root = frame_at(root);
	machine.root->state = FRAME_LINKED;
	machine.root->level = arch->levels - 1;
	machine.empty = machine.root->entries[0];
	for (size_t i = 0; i < CPU_COUNT; i++)
		machine.cpus[i] =
			(struct cpu){ .root = root, .table_offset = machine.host.table_offset };
	machine.cpus[SPLINTERING_CPU].splinters = true;
	machine_equip(me);
}

void machine_retire(void)
{
	enter(MODE_EXCLUSIVE);
	slat_retire(me->worker);
	machine.retired = true;
	for (size_t i = 0; i < CPU_COUNT; i++)
		require(!machine.cpus[i].cached, "a retired tree is still cached");
	frames_flushed(SLAT_RANGE(0, span(arch->levels)));
	leave();
}

void machine_destroy_tree(void)
{
	for (struct thread *thread = threads; thread < threads + THREAD_COUNT; thread++) {
		slat_worker_destroy(thread->worker);
		slat_cache_destroy(thread->cache);
		thread->worker = NULL;
		thread->cache = NULL;
	}
	machine.root->state = FRAME_UNLINKED;
	machine.root->unlinked_at = tick();
	assert_ok(slat_tree_destroy(machine.tree));
	machine.tree = NULL;
}

static void destroy_vm(void)
{
	for (struct thread *thread = threads; thread < threads + THREAD_COUNT; thread++) {
		slat_agent_destroy(thread->agent);
		thread->agent = NULL;
	}
	machine.retired = true;
	machine.root->state = FRAME_UNLINKED;
	machine.root->unlinked_at = tick();
	/* Only the VM's own wait may end these. */
	hold_grace_periods(true);
	assert_ok(slat_vm_destroy(machine.vm, me));
	machine.vm = NULL;
	machine.tree = NULL;
}

void machine_stop(void)
{
	machine.at_each_step = NULL;
	machine.wants_yield = lock_is_wanted;
	hold_grace_periods(false);
	if (machine.tree) {
		expect_exact_counts();
		expect_checker_passes();
	}
	if (machine.vm) {
		expect_tree_matches_slots();
		destroy_vm();
	} else if (machine.tree) {
		if (!machine.retired)
			machine_retire();
		assert_ok(SHARED(slat_teardown(me->worker, 0)));
		expect_counts(0, 0, 0);
		machine_destroy_tree();
	}
	if (!machine.options.minimal_host)
		expect_every_write_reported();
	require(!memory.live_tables && !memory.live_handles, "%zu tables and %zu handles leaked",
		memory.live_tables, memory.live_handles);
}

void machine_restart(struct machine_options options)
{
	machine_stop();
	machine_start(options);
}

bool guest_access(unsigned int cpu, uint64_t gpa, unsigned int access, uint64_t *hpa)
{
	size_t dirtied;

	trace_step();
	trace_write(machine.cpus);
	dirtied = machine.cpus[cpu].leaves_dirtied;
	machine.cpus[cpu].on_entry = tracer ? trace_entry : NULL;
	require(!machine.retired, "the test ran a vCPU on a retired tree");
	if (!cpu_access(&machine.cpus[cpu], gpa, access, hpa))
		return false;
	require(!overlaps(machine.released, *hpa, 1),
		"the guest reached a page that was taken back");
	if (access == SLAT_WRITE)
		log_guest_write(gpa, *hpa);
	if (machine.pml.enabled && machine.cpus[cpu].leaves_dirtied != dirtied) {
		require(machine.pml.count < PML_ENTRIES, "the test let the PML buffer overflow");
		machine.pml.entries[machine.pml.count++] = SLAT_GPA(block_start(gpa, 0));
	}
	if (machine.vm)
		check_access_against_slots(gpa, *hpa, access);
	return true;
}

bool guest_retry(unsigned int cpu, uint64_t gpa, unsigned int access, uint64_t *hpa)
{
	bool allowed;

	machine.cpus[cpu].retries = true;
	allowed = guest_access(cpu, gpa, access, hpa);
	machine.cpus[cpu].retries = false;
	return allowed;
}
