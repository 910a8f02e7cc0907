// SPDX-License-Identifier: MIT
#include "guest.h"

__asm__(".pushsection guest_text, \"ax\"\n"
	".globl guest_entry\n"
	"guest_entry:\n"
	"	call *%rax\n"
	"	hlt\n"
	".popsection");
