// SPDX-License-Identifier: MIT
/*
 * Holds two idle VMs open in the background, so that KVM's static keys stay put.
 *
 * Linux patches its own text when the first VM of a kind comes and the last one goes. With a
 * thread for each CPU, QEMU's emulation can race with that and run a stale int3, which oopses.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define APIC_BASE_ENABLED (1ULL << 11)

#define must_ioctl(fd, request, argument) must(ioctl(fd, request, argument), #request)

static int must(int result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

/* KVM has one key for APICs that software has disabled, as at reset, and one for the hardware. */
static void create_vm_with_disabled_apics(int kvm)
{
	int vm = must_ioctl(kvm, KVM_CREATE_VM, 0);
	struct kvm_sregs registers;
	int vcpu;

	must_ioctl(vm, KVM_CREATE_IRQCHIP, 0);
	must_ioctl(vm, KVM_CREATE_VCPU, 0);
	vcpu = must_ioctl(vm, KVM_CREATE_VCPU, 1);
	must_ioctl(vcpu, KVM_GET_SREGS, &registers);
	registers.apic_base &= ~APIC_BASE_ENABLED;
	must_ioctl(vcpu, KVM_SET_SREGS, &registers);
}

static void create_vm_without_apic(int kvm)
{
	int vm = must_ioctl(kvm, KVM_CREATE_VM, 0);

	must_ioctl(vm, KVM_CREATE_VCPU, 0);
}

int main(void)
{
	int kvm = must(open("/dev/kvm", O_RDWR), "/dev/kvm");

	create_vm_with_disabled_apics(kvm);
	create_vm_without_apic(kvm);
	/* The caller goes on once the VMs exist; the child inherits them. */
	must(daemon(0, 0), "daemon");
	for (;;)
		pause();
}
