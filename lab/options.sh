# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034,SC2154 # The variables are shared with lab/run.
# Sourced by lab/run: reads and checks its command line.

kvm=slat
kernel=debian
params=()
files=()
modules=()
append=
timeout=300
cpus=2
nodes=
memory=4096
cpu_model=max
threads=multi
result_file=
console_file=

# expect OPTION VALUE REGEX DESCRIPTION
expect() {
	[[ $2 =~ ^($3)$ ]] || die "$1 takes $4, not '$2'"
}

expect_count() {
	expect "$1" "$2" '[1-9][0-9]{0,6}' "a positive number"
}

expect_writable() {
	(: >"$2") 2>/dev/null || die "$1: cannot write to '$2'"
}

parse_option() {
	case $1 in
	--kvm) expect "$@" 'slat|stock' "slat or stock"; kvm=$2 ;;
	--kernel) expect "$@" 'debian|debug' "debian or debug"; kernel=$2 ;;
	--param)
		expect "$@" 'kvm([_-]amd)?\.[a-z0-9_]+=[^[:space:]]+' "kvm.X=Y or kvm_amd.X=Y"
		params+=("$2")
		;;
	--file) files+=("$2") ;;
	--module) modules+=("$2") ;;
	--append) append+=" $2" ;;
	--timeout) expect_count "$@"; timeout=$2 ;;
	--cpus) expect_count "$@"; cpus=$2 ;;
	--nodes)
		# Linux numbers the nodes that have CPUs first.
		expect "$@" '[1-9][0-9]?|both(,both|,cpus)*(,memory)*' \
			"a number below 100 or a list such as both,cpus,memory"
		nodes=$2
		;;
	--memory) expect_count "$@"; memory=$2 ;;
	--cpu) cpu_model=$2 ;;
	--threads) expect "$@" 'multi|single' "multi or single"; threads=$2 ;;
	--result) expect_writable "$@"; result_file=$2 ;;
	--console) expect_writable "$@"; console_file=$2 ;;
	*) die "unknown option '$1' (see --help)" ;;
	esac
}

# Sets node_kinds, and how many nodes have CPUs and memory.
lay_out_nodes() {
	local kind

	nodes=${nodes:-$((cpus % 2 ? 1 : 2))}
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

parse_options() {
	local file

	while [[ ${1-} == -* ]]; do
		[[ $1 != --help && $1 != -h ]] || { usage; exit; }
		(($# > 1)) || die "'$1' needs a value, and a job must follow (see --help)"
		parse_option "$1" "$2"
		shift 2
	done
	(($#)) || die "no job given (see --help)"
	job=("$@")
	if [[ $1 == */* ]]; then
		[[ -f $1 && -x $1 ]] || die "the job '$1' is not an executable file"
		files+=("$1")
		job[0]=/job/${1##*/}
	fi
	for file in "${files[@]}"; do
		[[ -r $file ]] || die "--file: cannot read '$file'"
	done
	lay_out_nodes
	((memory >= 512)) || die "--memory is in MiB, and the lab needs 512 at least"
}

# Sets kernel_folder and kvm_folder.
check_prerequisites() {
	local program target=lab

	[[ $kernel == debian ]] || target=lab-debug
	for program in qemu-system-x86_64 busybox cpio modinfo xz; do
		command -v $program >/dev/null || die "$program is missing: run 'make $target'"
	done
	kernel_folder=$build/linux/$kernel
	[[ -f $kernel_folder.version && -f $build/lab/hold-vms ]] ||
		die "the lab is not built: run 'make $target KVM=$kvm'"

	kvm_folder=$kernel_folder/modules
	[[ $kvm == slat ]] || return 0
	kvm_folder=$build/kvm
	[[ $kernel == debian ]] || kvm_folder=$build/kvm-debug
	[[ -f $kvm_folder/kvm.ko ]] || die "slat's modules are not built: run 'make $target'"
	[[ $(modinfo -F slat "$kvm_folder/kvm.ko") == Y ]] ||
		die "$kvm_folder/kvm.ko was not built with slat"
}
