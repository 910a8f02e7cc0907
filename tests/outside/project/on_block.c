/* SPDX-License-Identifier: MIT */
/* A user of the block host that needs no C library, and is C++ as well. It handles one fault. */
#include <slat/block.h>

#if SLAT_VERSION_NUMBER < SLAT_VERSION_OF(0, 1, 0)
#error "slat is too old"
#endif

#define RAM_BYTES 0x200000
#define RAM_HPA 0x40000000
#define BLOCK_HPA 0x100000

static unsigned char memory[1 << 20] __attribute__((aligned(4096)));
static struct slat_format_config format_config;
static struct slat_format_storage format;
static struct slat_block_config config;
static struct slat_slot_config slot_config;

static void flush(void *context, size_t cpu, const struct slat_flush *stale)
{
	(void)cpu;
	(void)stale;
	++*(int *)context;
}

static enum slat_result find_page(void *context, size_t cpu, struct slat_hva address,
				  unsigned int flags, struct slat_host_page *page)
{
	(void)context;
	(void)cpu;
	(void)flags;
	page->hpa = SLAT_HPA(address.value);
	page->writable = true;
	return SLAT_OK;
}

static bool fault_maps_the_page(struct slat_block *block)
{
	struct slat_agent *agent = slat_block_agent(block, 0);
	struct slat_translation found;
	struct slat_slot *slot;
	enum slat_result result;

	if (slat_slot_add(agent, &slot_config, &slot) != SLAT_OK ||
	    slat_vm_fault(agent, SLAT_GPA(0x1234), SLAT_WRITE) != SLAT_OK)
		return false;
	slat_block_enter(block, 0, SLAT_LOCKLESS);
	result = slat_lookup(slat_vm_tree(slat_block_vm(block)), SLAT_GPA(0x1234), &found);
	slat_block_leave(block, 0);
	return result == SLAT_OK && found.hpa.value == RAM_HPA + 0x1234;
}

int main(void)
{
	static int flushes;
	struct slat_block *block;

	format_config.size = sizeof(format_config);
	format_config.kind = SLAT_FORMAT_EPT;
	config.size = sizeof(config);
	config.context = &flushes;
	config.flush = flush;
	config.find_page = find_page;
	slot_config.size = sizeof(slot_config);
	slot_config.range = SLAT_RANGE(0, RAM_BYTES);
	slot_config.hva = SLAT_HVA(RAM_HPA);

	if (slat_version() != SLAT_VERSION_NUMBER ||
	    slat_format_make(&format_config, &format, &config.format) != SLAT_OK ||
	    slat_block_plan(&config, &slot_config.range, 1) != SLAT_OK ||
	    slat_block_create(&config, memory, sizeof(memory), SLAT_HPA(BLOCK_HPA), &block) !=
		    SLAT_OK)
		return 1;
	if (!fault_maps_the_page(block))
		return 2;
	return slat_block_destroy(block) == SLAT_OK && flushes ? 0 : 3;
}
