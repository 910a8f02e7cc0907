/* SPDX-License-Identifier: MIT */
/* Hardware as a thread. Each access is one step, with the walk and the bits that it sets. */
#ifndef TESTS_INTERLEAVINGS_GUEST_H
#define TESTS_INTERLEAVINGS_GUEST_H

/* These use PROBE, and leave a fault unhandled. */
void guest_writes(void);
void guest_reads_and_writes(void);

void allow_guest_everything(void);
/* From now on the test fails if such an @access gets through. */
void forbid_guest(unsigned int access);

#endif
