/* SPDX-License-Identifier: MIT */
/* One thread ages a few pages without a break, while another writes them. On every format. */
#ifndef TESTS_STRESS_AGING_H
#define TESTS_STRESS_AGING_H

void aging_that_races_a_write_never_loses_a_dirty_bit(void **state);

#endif
