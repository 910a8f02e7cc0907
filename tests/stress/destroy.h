/* SPDX-License-Identifier: MIT */
/* The last handle on a tree or a VM goes while another thread keeps trying to destroy that. */
#ifndef TESTS_STRESS_DESTROY_H
#define TESTS_STRESS_DESTROY_H

void tree_may_go_as_soon_as_its_last_worker_has_left(void **state);
void vm_may_go_as_soon_as_its_last_agent_has_left(void **state);

#endif
