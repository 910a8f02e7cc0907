/* SPDX-License-Identifier: MIT */
/* Changing bytes at random would seldom get past the parser. */
#include <jansson.h>
#include <string.h>

#include "files.h"
#include "hardware/random.h"
#include "targets.h"

static uint64_t dice;

static size_t roll(size_t sides)
{
	return random_below(&dice, sides);
}

/* Changed, or repeated up to the limit for a text. NULL if that is not UTF-8. */
static json_t *changed_text(const char *text)
{
	char changed[256];
	size_t length = strnlen(text, sizeof(changed));

	memcpy(changed, text, length);
	if (!length || roll(8))
		return json_stringn(changed,
				    LLVMFuzzerMutate((uint8_t *)changed, length, sizeof(changed)));
	for (size_t i = length; i < sizeof(changed); i++)
		changed[i] = changed[i - length];
	return json_stringn(changed, 196 + roll(6));
}

static json_t *changed_value(const json_t *value)
{
	static const double edges[] = { 0,  -0.0, -1, 5e-324, 1e-9, 0.5,  1,	11,
					12, 31,	  32, 1000,   1e12, 1e18, 2e19, 1e308 };

	if (!roll(16))
		return roll(2) ? json_boolean(roll(2)) : json_null();
	if (json_is_string(value) && roll(8))
		return changed_text(json_string_value(value));
	return json_real(roll(4) ? edges[roll(COUNT_OF(edges))] : (double)roll(100000));
}

static void change(json_t *parent);

static void change_array(json_t *array)
{
	const size_t index = roll(json_array_size(array)), choice = roll(8);

	if (choice == 0) {
		json_array_remove(array, index);
		return;
	}
	if (choice <= 2)
		json_array_insert_new(array, index, json_deep_copy(json_array_get(array, index)));
	change(json_array_get(array, index));
}

static void change_object(json_t *object)
{
	void *member = json_object_iter(object);
	json_t *value, *name;

	for (size_t skipped = roll(json_object_size(object)); skipped; skipped--)
		member = json_object_iter_next(object, member);
	value = json_object_iter_value(member);
	if (json_is_array(value) || (json_is_object(value) && roll(16))) {
		change(value);
	} else if (roll(4)) {
		json_object_iter_set_new(object, member, changed_value(value));
	} else if (roll(2)) {
		name = changed_text(json_object_iter_key(member));
		json_object_set(object, json_string_value(name), value);
		json_decref(name);
	} else {
		json_object_del(object, json_object_iter_key(member));
	}
}

static void change(json_t *parent)
{
	if (json_array_size(parent))
		change_array(parent);
	else if (json_object_size(parent))
		change_object(parent);
}

/* Changes the first file, and moves it behind the others. */
size_t mutate_json(uint8_t *input, size_t bytes, size_t room, unsigned int seed)
{
	const uint8_t *separator = memchr(input, FILE_SEPARATOR, bytes);
	const size_t first = separator ? (size_t)(separator - input) : bytes, rest = bytes - first;
	json_t *file = json_loadb((const char *)input, first, 0, NULL), *measurements;
	size_t length;

	dice = seed;
	measurements = json_object_get(file, "measurements");
	change(measurements && roll(2) ? measurements : file);
	length = json_dumpb(file, NULL, 0, JSON_COMPACT);
	if (!length || rest + length > room || !roll(8)) {
		json_decref(file);
		return LLVMFuzzerMutate(input, bytes, room);
	}
	if (separator) {
		memmove(input, separator + 1, rest - 1);
		input[rest - 1] = FILE_SEPARATOR;
	}
	json_dumpb(file, (char *)input + rest, length, JSON_COMPACT);
	json_decref(file);
	return rest + length;
}
