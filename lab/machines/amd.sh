# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034,SC2154 # The variables are shared with lab/run.
# Sourced by lab/run: the machine with AMD's nested paging, which QEMU emulates.

emulator=QEMU
programs=(qemu-system-x86_64)
make_target=lab
# When any emulated CPU restores its FPU state, QEMU rewrites a word of CPU 0's flags without a
# lock (cpu_clear_ignne). The word also says whether nested paging is on, so a guest on CPU 0 now
# and then runs without it, and overwrites the lab's memory. So CPU 0 is an extra one, in node 0.
first_cpu=1

# Sets node_kinds, and how many nodes have CPUs and memory.
lay_out_nodes() {
	local kind

	node_kinds=()
	if [[ $nodes == both* ]]; then
		IFS=, read -r -a node_kinds <<<"$nodes"
	else
		while ((${#node_kinds[@]} < nodes)); do node_kinds+=(both); done
	fi
	cpu_nodes=0
	memory_nodes=0
	for kind in "${node_kinds[@]}"; do
		[[ $kind == memory ]] || cpu_nodes=$((cpu_nodes + 1))
		[[ $kind == cpus ]] || memory_nodes=$((memory_nodes + 1))
	done
	((cpus % cpu_nodes == 0)) || die "$cpu_nodes nodes cannot share $cpus CPUs equally: set --cpus"
}

settle_machine_options() {
	: "${cpus:=2}" "${memory:=4096}" "${cpu_model:=max}" "${threads:=multi}"
	: "${nodes:=$((cpus % 2 ? 1 : 2))}"
	lay_out_nodes
}

# Sets numa to QEMU's options for the nodes.
describe_nodes() {
	local node option first=0 last=0

	numa=()
	for node in "${!node_kinds[@]}"; do
		option=node
		if [[ ${node_kinds[node]} != cpus ]]; then
			numa+=(-object "memory-backend-ram,id=node$node,size=$((memory / memory_nodes))M")
			option+=,memdev=node$node
		fi
		if [[ ${node_kinds[node]} != memory ]]; then
			last=$((last + cpus / cpu_nodes))
			option+=,cpus=$first-$last
			first=$((last + 1))
		fi
		numa+=(-numa "$option")
	done
}

# prepare_machine KERNEL_ARGUMENTS
prepare_machine() {
	describe_nodes
	emulator_command=(qemu-system-x86_64 -accel "tcg,thread=$threads" -cpu "$cpu_model"
		-smp "$((cpus + 1)),sockets=$((cpus + 1))"
		-m "$((memory / memory_nodes * memory_nodes))M" "${numa[@]}"
		-nodefaults -display none -no-reboot
		-serial "file:$work/console" -serial "file:$work/output"
		-serial "file:$work/status" -serial "file:$work/result"
		-kernel "$kernel_folder/vmlinuz" -initrd "$work/initramfs" -append "$1")
}

emulator_ended_well() {
	((emulator_status == 0))
}
