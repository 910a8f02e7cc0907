# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # $top comes from scripts/common.sh, $stage from the caller.
# Sourced by whatever builds KVM on slat, in a checkout or under DKMS: turns a copy of KVM's
# sources, in $stage, into the sources of our modules.

kvm=arch/x86/kvm
# All that is needed of Linux's source.
# shellcheck disable=SC2034
kvm_folders=("$kvm" virt/kvm)

# edit FILE OLD NEW: replaces a fixed string everywhere, and stops if Linux no longer has it.
edit() {
	local text

	text=$(<"$stage/$1")
	[[ $text == *"$2"* ]] || die "Linux's $1 has changed: it no longer holds '$2'"
	printf '%s\n' "${text//"$2"/"$3"}" >"$stage/$1"
}

# series_of LINUX_VERSION: its folder in hosts/kvm/x86.
series_of() {
	echo "linux-$(cut -d . -f 1,2 <<<"$1")"
}

# apply_patches LINUX_VERSION
apply_patches() {
	local patch

	for patch in "$top"/hosts/kvm/x86/{,"$(series_of "$1")"/}patches/*.patch; do
		apply_patch "$stage" "$patch" "$1"
	done
}

# put_slat_in_kvm LINUX_VERSION
# shellcheck disable=SC2016 # These are make's variables.
put_slat_in_kvm() {
	rm "$stage/$kvm"/mmu/{tdp_mmu.c,tdp_iter.c,tdp_iter.h}
	apply_patches "$1"
	edit "$kvm/Makefile" 'mmu/tdp_iter.o mmu/tdp_mmu.o' ''
	# Outside Linux's tree, these paths must lead to the copy.
	edit "$kvm/Makefile" '$(srctree)/arch/x86/kvm' '$(src)'
	edit "$kvm/Makefile" '$(srctree)/virt/kvm' '$(src)/../../../virt/kvm'
	edit "$kvm/trace.h" 'TRACE_INCLUDE_PATH ../../arch/x86/kvm' 'TRACE_INCLUDE_PATH .'

	mkdir "$stage/$kvm/slat"
	(cd "$top" && cp -r --parents include src hosts/kvm "$stage/$kvm/slat")
	printf '%s\n' "slat-linux-version := $1" "slat-series := $(series_of "$1")" \
		'include $(src)/slat/hosts/kvm/Kbuild' >>"$stage/$kvm/Makefile"
}
