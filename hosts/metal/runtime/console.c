/* SPDX-License-Identifier: MIT */
#include "runtime/console.h"

#include <stdarg.h>

#include "arch/arch.h"
#include "runtime/sync.h"

static void put_text(const char *text)
{
	while (*text)
		arch_put_char(*text++);
}

static void put_number(uint64_t number, unsigned int base)
{
	if (number >= base)
		put_number(number / base, base);
	arch_put_char("0123456789abcdef"[number % base]);
}

static void put_formatted(const char *format, va_list values)
{
	for (; *format; format++) {
		if (*format != '%')
			arch_put_char(*format);
		else if (*++format == 's')
			put_text(va_arg(values, const char *));
		else if (*format == 'u')
			put_number(va_arg(values, unsigned int), 10);
		else
			put_number(va_arg(values, unsigned long), *++format == 'x' ? 16 : 10);
	}
}

void print(const char *format, ...)
{
	va_list values;

	va_start(values, format);
	put_formatted(format, values);
	va_end(values);
}

/* It is never unlocked, so only one CPU gives a verdict. */
static struct lock verdict;

void pass(void)
{
	lock(&verdict);
	put_text("PASS\n");
	arch_power_off();
}

void fail(const char *format, ...)
{
	va_list values;

	lock(&verdict);
	put_text("\nFAIL: ");
	va_start(values, format);
	put_formatted(format, values);
	va_end(values);
	put_text("\n");
	arch_power_off();
}

void require_ok(enum slat_result result, const char *call)
{
	require(result == SLAT_OK, "%s: %s", call, slat_result_text(result));
}
