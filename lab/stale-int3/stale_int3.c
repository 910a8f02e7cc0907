// SPDX-License-Identifier: MIT
/*
 * Mends a fault of QEMU's emulation that would now and then crash the lab.
 *
 * To patch its own text, Linux puts an int3 there and replaces it last. Before version 8.1, QEMU
 * can translate that int3 on one CPU while another replaces it, and then keeps the translation.
 * Linux oopses at a breakpoint that is not in memory.
 */
#include <linux/kdebug.h>
#include <linux/module.h>
#include <linux/notifier.h>

#include <asm/pgtable.h>
#include <asm/special_insns.h>
#include <asm/text-patching.h>

/* Any write makes QEMU translate the code afresh. This one cannot undo a patch that races. */
static void rewrite_in_place(u8 *text)
{
	const unsigned long cr0 = native_read_cr0();
	unsigned int level;
	pte_t *pte = lookup_address((unsigned long)text, &level);

	/* Linux's own write_cr0() refuses to clear this bit. Interrupts are off. */
	asm volatile("mov %1, %%cr0; lock orb $0, %0; mov %2, %%cr0"
		     : "+m"(*text)
		     : "r"(cr0 & ~X86_CR0_WP), "r"(cr0)
		     : "cc", "memory");
	/* Linux warns of a read-only entry that is dirty, since that marks a shadow stack. */
	if (!(pte_flags(*pte) & _PAGE_RW))
		clear_bit(_PAGE_BIT_DIRTY, (unsigned long *)pte);
}

static int run_what_is_in_memory(struct notifier_block *block, unsigned long event, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;
	u8 *text;

	if (event != DIE_INT3 || user_mode(regs))
		return NOTIFY_DONE;
	text = (u8 *)regs->ip - INT3_INSN_SIZE;
	if (READ_ONCE(*text) == INT3_INSN_OPCODE)
		return NOTIFY_DONE;

	rewrite_in_place(text);
	regs->ip -= INT3_INSN_SIZE;
	return NOTIFY_STOP;
}

static struct notifier_block notifier = { .notifier_call = run_what_is_in_memory };

static int __init stale_int3_init(void)
{
	return register_die_notifier(&notifier);
}
module_init(stale_int3_init);

MODULE_DESCRIPTION("Runs the instruction that is in memory, where the emulator kept an int3");
MODULE_LICENSE("Dual MIT/GPL");
