# shellcheck shell=bash
# SPDX-License-Identifier: MIT
# Reads faults.txt, and makes a faulty text of a file. Needs scripts/common.sh.

# One element for each fault. Its edits are pairs of lines: a text, and its replacement.
# shellcheck disable=SC2034
names=() files=() scopes=() edits=() tests=() cases=()

read_faults() {
	local key value n=-1

	while IFS=$'\t' read -r key value; do
		[[ $key && $key != '#'* ]] || continue
		[[ $key == fault ]] || ((n >= 0)) || die "$1: '$key' comes before the first fault"
		case $key in
		fault) names[++n]=$value ;;
		in) read -r "files[n]" "scopes[n]" <<<"$value" ;;
		-) edits[n]+=$value$'\n\n' ;;
		+) edits[n]=${edits[n]%$'\n'}$value$'\n' ;;
		try) read -r "tests[n]" "cases[n]" <<<"$value" ;;
		*) die "$1: no line can start with '$key'" ;;
		esac
	done <"$1"
	((n >= 0)) || die "$1 has no faults"
	for n in "${!names[@]}"; do
		[[ ${files[n]-} && ${edits[n]-} && ${tests[n]-} ]] ||
			die "$1: '${names[n]}' lacks its 'in', '-' or 'try' line"
	done
}

# with_fault N FILE: prints FILE with fault N in it; or else why that cannot be done, and fails.
with_fault() {
	SCOPE=${scopes[$1]} EDITS=${edits[$1]} awk '
		function refuse(why) {
			print why
			exit 1
		}
		# Any white space matches any other, so a line may be wrapped anew.
		function pattern_for(text) {
			gsub(/[][\\^$.*+?(){}|]/, "\\\\&", text)
			gsub(/[ \t]+/, "[ \t\n]+", text)
			return text
		}
		# A definition starts in the first column, and so does the brace that ends it.
		BEGIN { scope = ENVIRON["SCOPE"]; part = scope == "" ? "inside" : "before" }
		part == "before" && /^[a-zA-Z]/ && $0 ~ "(^|[ *])" scope "\\(" { part = "inside" }
		{ text[part] = text[part] $0 "\n" }
		part == "inside" && scope != "" && /^}/ { part = "after" }
		END {
			if (part == "before")
				refuse("there is no function " scope)
			inside = text["inside"]
			count = split(ENVIRON["EDITS"], edit, "\n")
			for (i = 1; i < count; i += 2) {
				if (!match(inside, pattern_for(edit[i])))
					refuse("\"" edit[i] "\" is not there")
				rest = substr(inside, RSTART + RLENGTH)
				inside = substr(inside, 1, RSTART - 1) edit[i + 1] rest
				if (rest ~ pattern_for(edit[i]))
					refuse("\"" edit[i] "\" is there twice")
			}
			printf "%s%s%s", text["before"], inside, text["after"]
		}' "$2" 2>&1
}

read_faults "${top:?}/tests/seeded/faults.txt"
