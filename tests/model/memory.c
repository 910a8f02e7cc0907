/* SPDX-License-Identifier: MIT */
#include "memory.h"

#include <sanitizer/asan_interface.h>
#include <string.h>
#include <sys/mman.h>

#include "hardware/arch.h"
#include "hardware/check.h"
#include "machine.h"

#define FRAME_COUNT 4096U
#define MIN_FRAME_BYTES 16384U
/* It holds fewer frames where the root is over 256 KiB. */
#define WINDOW_BYTES ((size_t)1 << 30)
/* High enough that a truncated table address shows. */
#define WINDOW_HPA (UINT64_C(0x4321000000000) % BIT(arch->hpa_bits))

/* Entries made of either byte are misconfigured in every format. */
#define GARBAGE 0xa5
#define POISON 0xe7
#define HANDLE_ALIGNMENT 64U

struct memory memory;

static char *window;
/* Room for the root. ASan guards what a smaller table leaves over. */
static size_t frame_bytes;
static struct frame frames[FRAME_COUNT];
static size_t frames_used;
/* Last in, first out: a freed page is reused at once. */
static struct frame *free_frames;

static bool allocation_succeeds(void *context)
{
	require(context == &memory, "a memory callback got the wrong context");
	require(me->mode == MODE_UNLOCKED, "allocation under the lock");
	memory.allocations++;
	return !memory.fail_in || --memory.fail_in;
}

/* The size is kept in front, to be compared with the one that free() is told. */
static void *alloc_handle(void *context, size_t bytes)
{
	void *block;

	if (!allocation_succeeds(context))
		return NULL;
	require(!posix_memalign(&block, HANDLE_ALIGNMENT, HANDLE_ALIGNMENT + bytes), "no memory");
	memset(block, GARBAGE, HANDLE_ALIGNMENT + bytes);
	*(size_t *)block = bytes;
	memory.live_handles++;
	return (char *)block + HANDLE_ALIGNMENT;
}

static void free_handle(void *context, void *handle, size_t bytes)
{
	size_t *block = (size_t *)((char *)handle - HANDLE_ALIGNMENT);

	require(context == &memory && *block == bytes, "a handle was freed with wrong arguments");
	memory.live_handles--;
	free(block);
}

static struct frame *take_frame(void)
{
	struct frame *frame = free_frames;

	if (frame) {
		free_frames = frame->next_free;
		return frame;
	}
	require(frames_used < FRAME_COUNT && frames_used < WINDOW_BYTES / frame_bytes,
		"the model ran out of tables");
	return &frames[frames_used++];
}

static struct slat_table *alloc_table(void *context, size_t bytes, int *node)
{
	struct frame *frame;

	if (memory.before_table)
		memory.before_table();
	if (!allocation_succeeds(context) || !place_table(node) ||
	    (memory.table_limit && memory.live_tables >= memory.table_limit))
		return NULL;
	require(bytes <= frame_bytes, "a table of %zu bytes", bytes);
	frame = take_frame();
	*frame = (struct frame){
		.header = malloc(sizeof(struct slat_table)),
		.entries = (uint64_t *)(window + (frame - frames) * frame_bytes),
		.bytes = bytes,
		.node = *node,
		.state = FRAME_SPARE,
	};
	require(frame->header, "no memory");
	ASAN_POISON_MEMORY_REGION(frame->entries, frame_bytes);
	ASAN_UNPOISON_MEMORY_REGION(frame->entries, bytes);
	memset(frame->entries, GARBAGE, bytes);
	memset(frame->header, GARBAGE, sizeof(struct slat_table));
	frame->header->entries = frame->entries;
	if (++memory.live_tables > memory.most_live_tables)
		memory.most_live_tables = memory.live_tables;
	return frame->header;
}

static void free_table(void *context, struct slat_table *table, size_t bytes)
{
	struct frame *frame = frame_holding(table->entries);

	require(context == &memory && frame->header == table && frame->bytes == bytes,
		"a table was freed with wrong arguments");
	trace_write(&frame->header);
	trace_write(&frame->state);
	trace_read(machine.cpus);
	require(frame->state != FRAME_LINKED, "a linked table was freed");
	if (frame->state == FRAME_UNLINKED) {
		require(!frame->needs_flush, "a table was freed before its flush");
		require(!has_reader_since(frame->unlinked_at),
			"a table was freed before its grace period");
	}
	memset(frame->entries, POISON, bytes);
	ASAN_POISON_MEMORY_REGION(frame->entries, bytes);
	free(table);
	*frame = (struct frame){ .state = FRAME_FREE, .next_free = free_frames };
	free_frames = frame;
	memory.live_tables--;
	memory.freed_tables++;
}

static struct frame *live_frame(uint64_t offset)
{
	struct frame *frame;

	require(offset / frame_bytes < frames_used, "an address that is no table's");
	frame = &frames[offset / frame_bytes];
	require(frame->state != FRAME_FREE, "use of a freed table");
	return frame;
}

struct frame *frame_at(uint64_t hpa)
{
	require(hpa % frame_bytes == 0, "%#" PRIx64 " is not the start of a table", hpa);
	return live_frame(hpa - WINDOW_HPA);
}

struct frame *frame_holding(const uint64_t *slot)
{
	return live_frame((uintptr_t)slot - (uintptr_t)window);
}

bool is_in_window(const void *place)
{
	return (uintptr_t)place - (uintptr_t)window < WINDOW_BYTES;
}

struct frame *frame_of(const struct slat_table *header)
{
	struct frame *frame = frames;

	while (frame < frames + frames_used && frame->header != header)
		frame++;
	require(frame < frames + frames_used, "use of a freed table's header");
	return frame;
}

static struct slat_table *find_table(void *context, struct slat_hpa address)
{
	const struct frame *frame = frame_at(address.value);

	require(context == &memory, "find_table() got the wrong context");
	trace_read(&frame->header);
	return frame->header;
}

size_t spare_tables(void)
{
	size_t count = 0;

	for (const struct frame *frame = frames; frame < frames + frames_used; frame++)
		count += frame->state == FRAME_SPARE;
	return count;
}

void frames_flushed(struct slat_range range)
{
	for (struct frame *frame = frames; frame < frames + frames_used; frame++)
		if (frame->needs_flush && overlaps(range, frame->gpa, span(frame->level + 1)))
			frame->needs_flush = false;
}

void memory_start(struct slat_host *host)
{
	if (!window)
		window = mmap(NULL, WINDOW_BYTES, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	require(window != MAP_FAILED, "no memory");
	frame_bytes = slat_format_root_bytes(arch_format());
	frame_bytes = frame_bytes > MIN_FRAME_BYTES ? frame_bytes : MIN_FRAME_BYTES;
	memory = (struct memory){ 0 };
	frames_used = 0;
	free_frames = NULL;

	host->context = &memory;
	host->table_offset = (uintptr_t)window - WINDOW_HPA;
	host->alloc = alloc_handle;
	host->free = free_handle;
	host->alloc_table = alloc_table;
	host->free_table = free_table;
	host->find_table = find_table;
}
