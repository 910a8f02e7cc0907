/* SPDX-License-Identifier: MIT */
/* Usage: unload PLUGIN. A thread that outlives dlclose() would crash in the unmapped code. */
#include <dlfcn.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static void no_thread_outlives_a_vm_that_a_destructor_destroys(void **path)
{
	static atomic_int threads;
	void *plugin = dlopen(*path, RTLD_NOW);
	void (*start)(atomic_int *);

	assert_non_null(plugin);
	*(void **)&start = dlsym(plugin, "plugin_start");
	start(&threads);
	assert_int_equal(threads, 2);

	assert_int_equal(dlclose(plugin), 0);
	assert_null(dlopen(*path, RTLD_NOW | RTLD_NOLOAD));
	assert_int_equal(threads, 0);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_prestate(no_thread_outlives_a_vm_that_a_destructor_destroys,
					  argv[argc - 1]),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
