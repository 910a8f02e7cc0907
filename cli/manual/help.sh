# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced by the generators, with the slat program as $1. All that they know of the command line
# they get from that program, so what they make cannot drift from it.

set -euo pipefail
export LC_ALL=C

program=${1:?name the slat program}

# A line for each, such as 'status' or 'bench dirty'.
commands() {
	"$program" --help | awk -F '  +' '/^  [a-z]/ { print $2 }'
}

# ask COMMAND ARGUMENT...: it ends with --help, so nothing is ever run.
ask() {
	local words

	read -ra words <<<"$1"
	"$program" "${words[@]}" "${@:2}" --help
}

# fill MARK FUNCTION: copies the input, with what the function prints for a line with @MARK@.
fill() {
	local line

	while IFS= read -r line; do
		if [[ $line == *"@$1@" ]]; then
			"$2" </dev/null
		else
			printf '%s\n' "$line"
		fi
	done
}
