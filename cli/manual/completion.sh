# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Completion of the slat command. It asks the command, and every question ends with --help, so
# nothing is ever run.

# _slat_offer TYPED PREFIX WORD...: those that start as typed. What was typed is never expanded.
_slat_offer() {
	local word

	for word in "${@:3}"; do
		[[ $2$word != "$1"* ]] || COMPREPLY+=("$2$word")
	done
}

# Those with a VM, for one who may see that; and otherwise all.
_slat_offer_processes() {
	local folders

	mapfile -t folders < <(compgen -G '/sys/kernel/debug/kvm/[0-9]*-[0-9]*' ||
		compgen -G '/proc/[0-9]*')
	folders=("${folders[@]##*/}")
	_slat_offer "$1" '' "${folders[@]%-*}"
}

# _slat_offer_value TYPED KIND COMMAND... OPTION. Readline itself completes the names of files.
_slat_offer_value() {
	local choice earlier=

	case $2 in
	FILE) compopt -o default ;;
	FOLDER | PATH) compopt -o dirnames ;;
	LIST) [[ $1 != *,* ]] || earlier=${1%,*}, ;;
	esac
	# An option that takes names lists them when it refuses another.
	for choice in $("${@:3}" '?' --help 2>&1 | sed -n 's/,//g; s/^slat: -.*; choose from //p'); do
		[[ ,$earlier == *,"$choice",* ]] || _slat_offer "$1" "$earlier" "$choice"
	done
}

# _slat_kind OPTION HELP: the name of the option's value, if it takes one.
_slat_kind() {
	[[ $1 =~ ^-[a-z-]+$ ]] || return 0
	sed -En "/^  (-., )?$1[ ,]/s/^  (-., )?--[^ ]+ ([^ ]+).*/\2/p" <<<"$2"
}

_slat() {
	local IFS=$' \t\n' typed=${COMP_WORDS[COMP_CWORD]-} command=("${COMP_WORDS[0]/#\~/$HOME}")
	local option='' kind='' word help options words=''

	help=$("${command[@]}" --help 2>/dev/null) || return
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		if [[ $kind ]]; then
			# Bash makes three words of --option=value.
			[[ $word == = ]] || kind=
		elif [[ $word == -?* ]]; then
			option=$word kind=$(_slat_kind "$word" "$help")
		elif [[ $help =~ ^[^$'\n']*(COMMAND|EXPERIMENT) && $help == *$'\n  '"$word "* ]]; then
			command+=("$word")
			help=$("${command[@]}" --help)
		fi
	done

	COMPREPLY=()
	if [[ $kind ]]; then
		# The options of all experiments are read only once one is named.
		[[ ${command[*]:1} != bench ]] || command+=(dirty)
		_slat_offer_value "${typed#=}" "$kind" "${command[@]}" "$option"
		return
	fi
	options="$(sed -En 's/^  (-., )?(--[a-z-]+).*/\2/p' <<<"$help") --help"
	case $typed:${help%%$'\n'*} in
	-*COMMAND*) words='--help --version' ;;
	-*) words=$options ;;
	*COMMAND* | *EXPERIMENT*) words=$(sed -En 's/^  ([a-z]+).*/\1/p' <<<"$help" | uniq) ;;
	*RUN.json*) compopt -o default ;;
	*PID*) _slat_offer_processes "$typed" ;;
	*) words=$options ;;
	esac
	# shellcheck disable=SC2086 # Plain words, from the help.
	_slat_offer "$typed" '' $words
}

complete -F _slat slat
