/* SPDX-License-Identifier: MIT */
#include "parts.h"

void write_page(uint64_t page)
{
	use(RAM->gpa + page * PAGE, SLAT_WRITE);
}

void write_if_possible(void)
{
	reaches(TARGET, SLAT_WRITE);
}

void copy_round(void)
{
	clear_log(RAM, fetch_log(RAM));
}

void replace_target(void)
{
	replace_pages(HOST + PAGE, PAGE, 0);
}

void shift_ram(void)
{
	move_slot(RAM, BASE + PAGE);
}

void make_read_only(void)
{
	reflag_slot(RAM, SLAT_SLOT_READ_ONLY);
}

void make_device(void)
{
	reflag_slot(RAM, SLAT_SLOT_DEVICE);
}

void run_as_another_agent(void (*part)(void))
{
	const struct slat_agent_config config = { sizeof(config), me };
	struct slat_agent *const own = me->agent;

	if (!threads[1].agent)
		assert_ok(slat_agent_create(machine.vm, &config, &threads[1].agent));
	me->agent = threads[1].agent;
	part();
	me->agent = own;
}
