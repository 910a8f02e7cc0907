/* SPDX-License-Identifier: MIT */
/* Two threads shrink while others fault, and make and destroy agents and VMs. */
#ifndef TESTS_STRESS_SHRINKER_H
#define TESTS_STRESS_SHRINKER_H

void shrinker_races_faults_agents_and_the_destruction_of_vms(void **state);

#endif
