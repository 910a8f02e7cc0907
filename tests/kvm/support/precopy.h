/* SPDX-License-Identifier: MIT */
/* Live migration of a churning guest, as a pre-copy into a buffer. */
#ifndef SUPPORT_PRECOPY_H
#define SUPPORT_PRECOPY_H

#include "churn.h"

/* Migrations take turns: eager splits and lazy ones, write-protection and scanning. */
#define PRECOPY_KINDS 4

struct precopy {
	struct churn *churn;
	/* Between steps, while the guest runs. */
	unsigned int max_pause_microseconds;

	unsigned int migrations;
	/* Pages that a log asked for. */
	size_t recopied;
};

/* Fails unless the copy equals the memory when the guest stops. The guest then goes on. */
void precopy_migrate(struct precopy *precopy);

#endif
