/* SPDX-License-Identifier: MIT */
/*
 * A vCPU's access to guest memory: the TLB, then the page walk that hardware would do, then the
 * fault handler. The access is a critical section that TLB shootdowns wait for.
 */
#include <sched.h>
#include <string.h>

#include "seam.h"
#include "nodes.h"
#include "vcpu.h"

enum walk_result {
	WALK_CACHED,
	WALK_FAULT,
	/* Nothing was changed. */
	WALK_PML_FULL,
};

struct leaf {
	uint64_t *ptep;
	uint64_t pte;
	unsigned int level;
};

/* As hardware does, this sets the accessed bit of each non-leaf PTE that it goes through. */
SLAT_INLINE struct leaf descend(const struct slat_format *format, uint64_t *table, uint64_t gpa)
{
	for (unsigned int level = format->levels - 1;; level--) {
		uint64_t *ptep = &table[slat_index(format, gpa, level)];
		uint64_t pte = __atomic_load_n(ptep, __ATOMIC_ACQUIRE);

		while (slat_unlikely(~pte & format->table_accessed) &&
		       slat_is_table(format, pte, level) &&
		       !__atomic_compare_exchange_n(ptep, &pte, pte | format->table_accessed, false,
						    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
			;
		if (!slat_is_table(format, pte, level))
			return (struct leaf){ ptep, pte, level };
		table = (uint64_t *)slat_address_of(format, pte);
	}
}

/* Only the hardware dirty bit counts here, not one that slat has saved in a software bit. */
static bool is_hardware_dirty(const struct slat_format *format, uint64_t leaf)
{
	return slat_test_flags(format, leaf, slat_hardware_dirty(format)) != 0;
}

/* A clean leaf is not cached as writable: the first write must come back to make it dirty. */
static unsigned int cacheable_accesses(const struct slat_format *format, uint64_t leaf)
{
	unsigned int allowed = slat_allowed_by(format, leaf);

	if (format->hardware_sets_dirty && !is_hardware_dirty(format, leaf))
		allowed &= ~SLAT_WRITE;
	return allowed;
}

/* Only the last table counts: hardware has the upper ones in its walk cache. */
static SLAT_NOINLINE void count_if_remote(struct slat_vcpu *vcpu, uint64_t gpa)
{
	int node = slat_node_of_entry(descend(vcpu->tlb.format, vcpu->root, gpa).ptep);

	slat_vcpu_count(&vcpu->stats.remote_walks, node != slat_own_node(vcpu->thread->posix));
}

/* Sets the leaf's accessed bit, and its dirty bit for a write, and caches it in the TLB. */
static enum walk_result walk(struct slat_vcpu *vcpu, uint64_t gpa, unsigned int access,
			     const struct slat_tlb_entry **cached)
{
	const struct slat_format *format = vcpu->tlb.format;
	uint64_t dirty = access == SLAT_WRITE && format->hardware_sets_dirty
				 ? slat_hardware_dirty(format)
				 : 0;
	struct leaf leaf;
	uint64_t new_pte;
	bool logs;

	if (gpa >= slat_gpa_limit(format))
		return WALK_FAULT;
	if (slat_unlikely(vcpu->config.flags & SLAT_VCPU_COUNT_REMOTE_WALKS))
		count_if_remote(vcpu, gpa);
	/*
	 * As in hardware, the A/D bits are set by a compare-and-swap of the whole PTE. If it was
	 * zapped or write-protected meanwhile, that fails, and the walk starts again.
	 */
	do {
		leaf = descend(format, vcpu->root, gpa);
		if (!slat_is_present(format, leaf.pte) || !slat_allows(format, leaf.pte, access))
			return WALK_FAULT;
		logs = vcpu->pml && dirty && !is_hardware_dirty(format, leaf.pte);
		if (logs && slat_pml_is_full(vcpu->pml))
			return WALK_PML_FULL;
		new_pte = slat_set_flags(format, leaf.pte, format->accessed | dirty);
	} while (new_pte != leaf.pte &&
		 !__atomic_compare_exchange_n(leaf.ptep, &leaf.pte, new_pte, false,
					      __ATOMIC_ACQ_REL, __ATOMIC_RELAXED));

	if (logs) {
		slat_pml_add(vcpu->pml, SLAT_GPA(slat_round_down(format, gpa, 0)));
		slat_vcpu_count(&vcpu->stats.pml_entries, 1);
	}
	*cached = slat_tlb_add(&vcpu->tlb, gpa, leaf.level, slat_address_of(format, new_pte),
			       cacheable_accesses(format, new_pte));
	return WALK_CACHED;
}

/* Opens the access. False if a flush is pending for this TLB, or a flusher wants the CPU. */
SLAT_INLINE bool try_begin_access(struct slat_vcpu *vcpu)
{
	struct slat_posix_thread *thread = vcpu->thread;
	const struct slat_shootdowns *shootdowns = &thread->posix->shootdowns;

	slat_section_open(&thread->access, thread->membarrier);
	return __atomic_load_n(&shootdowns->posted, __ATOMIC_SEQ_CST) == vcpu->tlb.flushes &&
	       !__atomic_load_n(&shootdowns->overcommitted_flushers, __ATOMIC_RELAXED);
}

SLAT_INLINE void end_access(struct slat_vcpu *vcpu)
{
	slat_section_close(&vcpu->thread->access, vcpu->thread->membarrier);
}

static void reopen_access(struct slat_vcpu *vcpu)
{
	slat_section_open(&vcpu->thread->access, vcpu->thread->membarrier);
}

/* On return, every flush has either been applied to this TLB, or waits for the access to end. */
static void apply_shootdowns(struct slat_vcpu *vcpu)
{
	const struct slat_shootdowns *shootdowns = &vcpu->thread->posix->shootdowns;
	uint64_t before = vcpu->tlb.flushes;

	/* Let a vCPU that was preempted inside an access run, as a flusher is waiting for it. */
	if (__atomic_load_n(&shootdowns->overcommitted_flushers, __ATOMIC_RELAXED)) {
		end_access(vcpu);
		sched_yield();
		reopen_access(vcpu);
	}
	slat_tlb_apply_shootdowns(shootdowns, &vcpu->tlb);
	slat_vcpu_count(&vcpu->stats.shootdowns, vcpu->tlb.flushes - before);
}

static enum slat_result handle_fault(struct slat_vcpu *vcpu, struct slat_gpa gpa,
				     unsigned int access)
{
	if (access == SLAT_READ)
		slat_vcpu_count(&vcpu->stats.read_faults, 1);
	else if (access == SLAT_WRITE)
		slat_vcpu_count(&vcpu->stats.write_faults, 1);
	else
		slat_vcpu_count(&vcpu->stats.fetch_faults, 1);

	if (vcpu->config.handle_fault)
		return vcpu->config.handle_fault(vcpu->config.context, vcpu->thread, gpa, access);
	return slat_vm_fault(vcpu->thread->agent, gpa, access);
}

/* Called inside an access. It is inside one again only if this returns SLAT_OK. */
static SLAT_NOINLINE enum slat_result translate_slow(struct slat_vcpu *vcpu, uint64_t gpa,
						     unsigned int access,
						     const struct slat_tlb_entry **entry)
{
	for (unsigned int retries = 0;; reopen_access(vcpu)) {
		enum walk_result end;
		enum slat_result result;

		apply_shootdowns(vcpu);
		*entry = slat_tlb_find(&vcpu->tlb, gpa, access);
		if (*entry) {
			slat_vcpu_count(&vcpu->stats.tlb_hits, 1);
			return SLAT_OK;
		}
		slat_vcpu_count(&vcpu->stats.walks, 1);
		end = walk(vcpu, gpa, access, entry);
		if (end == WALK_CACHED)
			return SLAT_OK;

		/* The VM exit. End the access first: the handler may flush, which waits for it. */
		end_access(vcpu);
		if (end == WALK_PML_FULL) {
			slat_vcpu_count(&vcpu->stats.pml_full, 1);
			slat_pml_drain(vcpu->pml, vcpu->thread->agent);
			continue;
		}
		result = handle_fault(vcpu, SLAT_GPA(gpa), access);
		if (result == SLAT_RETRY)
			slat_back_off(retries++);
		else if (result != SLAT_OK)
			return result;
	}
}

/* slat_vcpu_pin(), for an @access that is valid. */
SLAT_INLINE enum slat_result begin_access(struct slat_vcpu *vcpu, uint64_t gpa, unsigned int access,
					  void **pointer)
{
	const struct slat_tlb_entry *entry = NULL;

	if (slat_likely(try_begin_access(vcpu)))
		entry = slat_tlb_find(&vcpu->tlb, gpa, access);
	if (slat_likely(entry)) {
		slat_vcpu_count(&vcpu->stats.tlb_hits, 1);
	} else {
		enum slat_result result = translate_slow(vcpu, gpa, access, &entry);

		if (result != SLAT_OK)
			return result;
	}
	*pointer = (void *)(gpa + entry->offset);
	return SLAT_OK;
}

enum slat_result slat_vcpu_pin(struct slat_vcpu *vcpu, struct slat_gpa gpa, unsigned int access,
			       void **pointer)
{
	if (access != SLAT_READ && access != SLAT_WRITE && access != SLAT_EXECUTE)
		return SLAT_BAD_ACCESS;
	return begin_access(vcpu, gpa.value, access, pointer);
}

void slat_vcpu_unpin(struct slat_vcpu *vcpu)
{
	end_access(vcpu);
}

/* vCPUs race on guest memory at will, so every piece moves atomically. */
#define MOVE(type, guest, buffer, to_guest)                                                        \
	do {                                                                                       \
		type value;                                                                        \
		if (to_guest) {                                                                    \
			memcpy(&value, buffer, sizeof(value));                                     \
			__atomic_store_n((type *)(guest), value, __ATOMIC_RELEASE);                \
		} else {                                                                           \
			value = __atomic_load_n((type *)(guest), __ATOMIC_ACQUIRE);                \
			memcpy(buffer, &value, sizeof(value));                                     \
		}                                                                                  \
	} while (0)

/* Moves the largest aligned piece that fits in @bytes, and returns its size. */
SLAT_INLINE size_t move_piece(char *guest, char *buffer, size_t bytes, bool to_guest)
{
	if (bytes >= 8 && (uintptr_t)guest % 8 == 0) {
		MOVE(uint64_t, guest, buffer, to_guest);
		return 8;
	}
	if (bytes >= 4 && (uintptr_t)guest % 4 == 0) {
		MOVE(uint32_t, guest, buffer, to_guest);
		return 4;
	}
	if (bytes >= 2 && (uintptr_t)guest % 2 == 0) {
		MOVE(uint16_t, guest, buffer, to_guest);
		return 2;
	}
	MOVE(uint8_t, guest, buffer, to_guest);
	return 1;
}

SLAT_INLINE enum slat_result move(struct slat_vcpu *vcpu, uint64_t gpa, char *buffer, size_t bytes,
				  unsigned int access, size_t *done)
{
	const struct slat_format *format = vcpu->tlb.format;
	enum slat_result result = bytes && gpa + (bytes - 1) < gpa ? SLAT_RANGE_WRAPS : SLAT_OK;
	size_t moved = 0;

	while (result == SLAT_OK && moved < bytes) {
		size_t in_page = slat_min(bytes - moved,
					  slat_span(format, 0) - slat_offset_in(format, gpa, 0));
		void *guest;

		result = begin_access(vcpu, gpa, access, &guest);
		if (result != SLAT_OK)
			break;
		for (size_t at = 0; at < in_page;)
			at += move_piece((char *)guest + at, buffer + moved + at, in_page - at,
					 access == SLAT_WRITE);
		end_access(vcpu);
		moved += in_page;
		gpa += in_page;
	}
	if (done)
		*done = moved;
	return result;
}

enum slat_result slat_vcpu_read(struct slat_vcpu *vcpu, struct slat_gpa gpa, void *buffer,
				size_t bytes, size_t *done)
{
	return move(vcpu, gpa.value, buffer, bytes, SLAT_READ, done);
}

enum slat_result slat_vcpu_write(struct slat_vcpu *vcpu, struct slat_gpa gpa, const void *buffer,
				 size_t bytes, size_t *done)
{
	return move(vcpu, gpa.value, (char *)buffer, bytes, SLAT_WRITE, done);
}

enum slat_result slat_vcpu_fetch(struct slat_vcpu *vcpu, struct slat_gpa gpa, void *buffer,
				 size_t bytes, size_t *done)
{
	return move(vcpu, gpa.value, buffer, bytes, SLAT_EXECUTE, done);
}
