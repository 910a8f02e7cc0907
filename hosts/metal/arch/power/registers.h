/* SPDX-License-Identifier: MIT */
/* POWER9's numbers, for C and assembly. */
#ifndef METAL_POWER_REGISTERS_H
#define METAL_POWER_REGISTERS_H

#define SPR_HSPRG0 304
#define SPR_HSPRG1 305
#define SPR_HDSISR 306
#define SPR_HSRR0 314
#define SPR_HSRR1 315
#define SPR_LPCR 318
#define SPR_LPIDR 319
#define SPR_PTCR 464
#define SPR_ASDR 816
#define SPR_HID 1008
#define SPR_PIR 1023

#define HID_HILE_SHIFT 59

#define VECTOR_SYSTEM_CALL 0xc00
#define VECTOR_DATA_FAULT 0xe00
#define VECTOR_FETCH_FAULT 0xe20

#endif
