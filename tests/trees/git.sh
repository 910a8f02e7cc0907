# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced by the tests of 'make patches': git, as someone with no settings would run it.

# tree_git TREE ARGUMENT...
tree_git() {
	env -i PATH="$PATH" GIT_CONFIG_NOSYSTEM=1 git -c user.name=test -c user.email=test@slat.invalid \
		-C "$@"
}

# apply_series TREE FOLDER: only KVM is committed first, which is quick, and all that a patch names.
apply_series() {
	tree_git "$1" init --quiet --initial-branch=main
	tree_git "$1" add --force arch/x86/kvm virt/kvm
	tree_git "$1" commit --quiet --message Linux
	tree_git "$1" am --quiet --whitespace=error "$2"/*.patch
}
