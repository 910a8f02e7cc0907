/* SPDX-License-Identifier: MIT */
/* What sanitizers cannot see for themselves. In other builds these do nothing. */
#ifndef SLAT_POSIX_SANITIZERS_H
#define SLAT_POSIX_SANITIZERS_H

#ifdef __has_feature
#define SLAT_HAS_FEATURE(name) __has_feature(name)
#else
#define SLAT_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || SLAT_HAS_FEATURE(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define slat_poison(memory, bytes) __asan_poison_memory_region(memory, bytes)
#define slat_unpoison(memory, bytes) __asan_unpoison_memory_region(memory, bytes)
#else
#define slat_poison(memory, bytes) ((void)(memory), (void)(bytes))
#define slat_unpoison(memory, bytes) ((void)(memory), (void)(bytes))
#endif

#endif
