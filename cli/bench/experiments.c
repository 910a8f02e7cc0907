// SPDX-License-Identifier: MIT
#include "experiment.h"

#include <strings.h>

extern const struct experiment execute_experiment;
extern const struct experiment dirty_experiment;
extern const struct experiment jitter_experiment;
extern const struct experiment numa_experiment;
extern const struct experiment overcommit_experiment;

const struct experiment *const experiments[] = {
	&execute_experiment, &dirty_experiment,	     &jitter_experiment,
	&numa_experiment,    &overcommit_experiment, NULL,
};

const struct experiment *experiment_find(const char *name)
{
	for (size_t i = 0; experiments[i]; i++)
		if (!strcasecmp(experiments[i]->name, name))
			return experiments[i];
	return NULL;
}

void experiments_list(const char *prefix)
{
	for (size_t i = 0; experiments[i]; i++)
		printf("%s%-12s%s\n", prefix, experiments[i]->name, experiments[i]->summary);
}
