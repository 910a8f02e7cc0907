/* SPDX-License-Identifier: GPL-2.0-only */
/* Room for slat's state behind each VM. */
#include <linux/vmalloc.h>

#include "../caches.h"
#include "../state.h"

struct kvm *slat_kvm_alloc_vm(void)
{
	size_t bytes = struct_size_t(struct slat_kvm_vm, tables_on_node, nr_node_ids);

	return __vmalloc(slat_kvm_vm_offset() + bytes, GFP_KERNEL_ACCOUNT | __GFP_ZERO);
}
