/* SPDX-License-Identifier: MIT */
/* A lock for slat's own short lists. It is never held across a call to the host. */
#ifndef SLAT_SRC_SPIN_H
#define SLAT_SRC_SPIN_H

#include <slat/host.h>

#include "compiler.h"

struct slat_spin {
	slat_flag taken;
};

static inline void slat_host_relax(const struct slat_host *host)
{
	if (host->relax)
		host->relax(host->context);
}

static inline bool slat_spin_try_lock(struct slat_spin *spin)
{
	return !__atomic_exchange_n(&spin->taken, true, __ATOMIC_ACQUIRE);
}

static inline void slat_spin_lock(struct slat_spin *spin, const struct slat_host *host)
{
	while (!slat_spin_try_lock(spin))
		slat_host_relax(host);
}

static inline void slat_spin_unlock(struct slat_spin *spin)
{
	__atomic_store_n(&spin->taken, false, __ATOMIC_RELEASE);
}

#endif
