# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced by the tests here, which 'make test-outside' runs. Each works in an empty folder that lies
# outside the checkout.

# shellcheck source=scripts/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../scripts/common.sh"

# shellcheck disable=SC2034
{
	version=$("$top/scripts/version")
	public_folders=("$top"/include "$top"/hosts/{posix,block}/include)
	warnings=(-Wall -Wextra -Wconversion -Werror)
}

make_work_folder
cd "$work" || exit

# quietly COMMAND...: shows its output only if it fails.
quietly() {
	local output

	output=$("$@" 2>&1) || die "failed: $*"$'\n'"$output"
}

# What both shared libraries export, and what the block host, which is static, declares.
public_functions() {
	nm -D --defined-only "$build"/lib/{libslat.so,hosts/posix/libslat-posix.so} |
		awk '$2 == "T" { sub(/@.*/, "", $3); print $3 }'
	grep -E '^[A-Za-z]' "$top/hosts/block/include/slat/block.h" |
		grep -oP 'slat_block_\w+(?=\()'
}
