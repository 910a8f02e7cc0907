/* SPDX-License-Identifier: MIT */
/*
 * Shootdowns. A flush is posted in a ring, which each vCPU reads at the start of its next access.
 * So the flusher waits only for the accesses that are under way, and never for a vCPU to run.
 */
#ifndef SLAT_POSIX_SHOOTDOWN_H
#define SLAT_POSIX_SHOOTDOWN_H

#include <pthread.h>
#include <slat/posix.h>

/* A vCPU that is this many flushes behind drops its whole TLB. */
#define SLAT_SHOOTDOWN_RING 16U

struct slat_tlb;

struct slat_shootdowns {
	/* Flushes so far. */
	uint64_t posted;
	/* Threads that wait for accesses to end while vCPUs outnumber CPUs. vCPUs then yield. */
	uint32_t crowded_waits;
	uint32_t vcpus;
	uint32_t cpus;
	/* Orders those who post. */
	pthread_mutex_t mutex;
	struct slat_range ring[SLAT_SHOOTDOWN_RING];
};

/* @shootdowns is zeroed. */
void slat_shootdowns_init(struct slat_shootdowns *shootdowns);

/* As flush() in host.h. */
void slat_shoot_down(void *caller, const struct slat_flush *flush);

/* Returns once every access that was under way has ended. */
void slat_wait_for_accesses(struct slat_posix *posix);

/* Inside an access. Takes the flushes that @tlb has not seen yet. */
void slat_take_shootdowns(const struct slat_shootdowns *shootdowns, struct slat_tlb *tlb);

#endif
