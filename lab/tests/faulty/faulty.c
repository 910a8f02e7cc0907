// SPDX-License-Identifier: MIT
/* A module that makes the mistake named by its parameter, for the lab to notice. */
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/string.h>

static char *mistake = "";
module_param(mistake, charp, 0444);

static void use_after_free(void)
{
	char *object = kzalloc(16, GFP_KERNEL);
	char *stale = object;

	if (!object)
		return;
	OPTIMIZER_HIDE_VAR(stale);
	kfree(object);
	pr_info("read %d\n", READ_ONCE(*stale));
}

static void lock_in_order(struct mutex *outer, struct mutex *inner)
{
	mutex_lock(outer);
	mutex_lock(inner);
	mutex_unlock(inner);
	mutex_unlock(outer);
}

static void invert_locks(void)
{
	static DEFINE_MUTEX(first);
	static DEFINE_MUTEX(second);

	lock_in_order(&first, &second);
	lock_in_order(&second, &first);
}

/* A breakpoint whose last byte is no int3. From that byte on, it is 'add %eax, %eax'. */
static void hit_stale_breakpoint(void)
{
	asm volatile(".byte 0xcd, 0x03, 0xc0" : : : "eax", "cc");
}

static void *volatile leaked;

static int __init faulty_init(void)
{
	if (!strcmp(mistake, "warning"))
		WARN(1, "a deliberate warning\n");
	else if (!strcmp(mistake, "stack-dump"))
		dump_stack();
	else if (!strcmp(mistake, "breakpoint"))
		asm volatile("int3");
	else if (!strcmp(mistake, "stale-breakpoint"))
		hit_stale_breakpoint();
	else if (!strcmp(mistake, "use-after-free"))
		use_after_free();
	else if (!strcmp(mistake, "lock-inversion"))
		invert_locks();
	else if (!strcmp(mistake, "leak-object"))
		leaked = kzalloc(16, GFP_KERNEL_ACCOUNT);
	else if (!strcmp(mistake, "leak-page"))
		leaked = alloc_pages_node(0, GFP_KERNEL_ACCOUNT, 0);
	else
		return -EINVAL;
	return 0;
}
module_init(faulty_init);

/* Without this, the module could not be unloaded. */
static void __exit faulty_exit(void)
{
}
module_exit(faulty_exit);

MODULE_DESCRIPTION("Makes a mistake on request");
MODULE_LICENSE("Dual MIT/GPL");
