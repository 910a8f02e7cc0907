# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Describing an ABI, and comparing two descriptions. Call these in a build folder that lies two
# levels below its source: the debug information names each header by its path from there.

# shellcheck source=scripts/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../scripts/common.sh"

# The last release: what was built for it must keep working.
release_commit=1602ed3a24a00bdb4d6a537b3eb5ca16f8806e16

# unpack_release FOLDER [PATH]...
unpack_release() {
	git -C "$top" cat-file -e "$release_commit" 2>/dev/null ||
		die "this test cannot run without commit ${release_commit::7}, the last release." \
			"Use a full clone: 'git fetch --unshallow' completes a shallow one"
	mkdir -p "$1"
	git -C "$top" archive "$release_commit" "${@:2}" | tar -x -C "$1"
}

public_headers() {
	find ../../include ../../hosts/*/include -name '*.h' | sort
}

# describe_library LIBRARY. Headers are named one by one: given their folder, abidw would also take
# src/tree/tree.h for public, by its base name.
describe_library() {
	local header options=() description

	for header in $(public_headers); do
		options+=(--header-file "$header")
	done
	description=$(abidw "${options[@]}" --drop-private-types --drop-undefined-syms \
		--exported-interfaces-only --no-architecture --no-corpus-path --no-comp-dir-path \
		--no-show-locs --no-elf-needed --no-parameter-names --type-id-style hash "$1")
	[[ $description == *'<data-member'* ]] || die "$1 has no debug information on its types"
	# Newer versions add a hash of each type, which without_growth() would leave wrong.
	echo "$description" | awk '{ gsub(/ hash=.[0-9a-f#]*./, "") } 1'
}

# The version is meant to change, and the headers' guards are not for users.
describe_macros() {
	public_headers | sed 's/.*/#include "&"/' |
		cc -E -dM -I../../include -I../../hosts/posix/include - | grep '^#define SLAT_' |
		grep -vE '^#define SLAT_(\w+_H|VERSION_(MAJOR|MINOR|PATCH)) ' | sed 's/ *$//' | sort
}

# without_growth OLD NEW: prints NEW, less the fields that lie past the old end of a struct that may
# grow. abidiff's own suppression of those would hide other changes to the same struct.
without_growth() {
	awk -F "'" -v OFS="'" '
	# The order of attributes differs between versions of abidw.
	{
		for (size = 2; size < NF && $(size - 1) !~ / size-in-bits=$/; size += 2)
			;
	}
	FNR == NR {
		if (/<class-decl .* size-in-bits=/) {
			name = $2
			bits = $size
			fields = 0
		} else if (/<var-decl / && !fields++) {
			if ($2 == "size" || name ~ /^slat_(flush|report|host_page)$/)
				old_bits[name] = bits
		}
		next
	}
	/<class-decl .* size-in-bits=/ {
		end = $2 in old_bits && $size > old_bits[$2] ? old_bits[$2] : 0
		if (end)
			$size = end
	}
	/<data-member / && end && $4 >= end { added = 1 }
	!added { print }
	/<\/data-member>/ { added = 0 }
	/<\/class-decl>/ { end = 0 }' "$1" "$2"
}

# library_is_compatible OLD NEW. Says what broke.
library_is_compatible() {
	local status=0

	without_growth "$1" "$2" >"$2.trimmed"
	abidiff --no-default-suppression --no-added-syms "$1" "$2.trimmed" || status=$?
	# The two lowest bits are for abidiff's own errors.
	((!(status & 3))) || die "abidiff could not compare $1 and $2"
	((!status))
}

# macros_are_compatible OLD NEW
macros_are_compatible() {
	! comm -23 "$1" "$2" | sed 's/^/Removed or changed: /' | grep .
}
