# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034,SC2154 # The variables are shared with lab/run.
# Sourced by lab/run: the machine with Intel's EPT, which Bochs emulates.

# shellcheck source=scripts/bochs.sh
. "$top/scripts/bochs.sh"

emulator=Bochs
programs=(bochs genisoimage)
make_target=lab-intel
first_cpu=0

# Bochs has no loader for Linux, so the machine boots from a CD.
boot_loader=(/usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32)
# The machine's clock counts instructions, at this rate.
KHZ=50000

settle_machine_options() {
	[[ -z $nodes ]] || die "--nodes is not for the intel machine: Bochs has no NUMA"
	[[ -z $threads ]] || die "--threads is not for the intel machine: Bochs has one thread"
	: "${cpus:=1}" "${memory:=1024}" "${cpu_model:=corei7_skylake_x}"
	((cpus <= 8)) || die "--cpus is 8 at most on the intel machine"
	((memory <= 2048)) || die "--memory is 2048 at most on the intel machine"
	expect --cpu "$cpu_model" '[a-z0-9_]+' "a model that 'bochs --help cpu' lists"
}

# make_cd KERNEL_ARGUMENTS
make_cd() {
	mkdir "$work/cd"
	cp "${boot_loader[@]}" "$work/cd" || die "ISOLINUX is missing: run 'make $make_target'"
	cp "$kernel_folder/vmlinuz" "$work/cd"
	mv "$work/initramfs" "$work/cd/initrd"
	printf '%s\n' 'default lab' 'label lab' 'kernel vmlinuz' "append initrd=initrd $1" \
		>"$work/cd/isolinux.cfg"
	genisoimage -quiet -o "$work/cd.iso" -b isolinux.bin -no-emul-boot -boot-load-size 4 \
		-boot-info-table "$work/cd" || die "cannot make the CD to boot from"
}

# prepare_machine KERNEL_ARGUMENTS
prepare_machine() {
	# Bochs misreports the TSC's rate, the size of compacted XSAVE state, and the threads in a core.
	make_cd "tsc_early_khz=$KHZ clearcpuid=xsaves,xsavec,ht $1"
	prepare_bochs "$work" <<-END
		megs: $memory
		cpu: model=$cpu_model, count=$cpus, ips=${KHZ}000, reset_on_triple_fault=0
		romimage: file=/usr/share/bochs/BIOS-bochs-latest, options=fastboot
		ata0-master: type=cdrom, path=cd.iso, status=inserted
		boot: cdrom
		com2: enabled=1, mode=file, dev=output
		com3: enabled=1, mode=file, dev=status
		com4: enabled=1, mode=file, dev=result
		error: action=ignore
		info: action=ignore
	END
	# Bochs makes a port's file only when the first byte comes.
	touch "$work"/{console,status,result}
	emulator_command=("${bochs_command[@]}")
}

# Bochs exits with 1, whatever the reason.
emulator_ended_well() {
	grep -aq 'soft power off' "$work/emulator.log"
}
