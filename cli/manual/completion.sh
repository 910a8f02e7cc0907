# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Completion of the slat command. The build fills its grammar in, from the command itself.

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

# _slat_offer_value TYPED 'KIND CHOICE...'. Readline itself completes and quotes the names of files.
_slat_offer_value() {
	local IFS=' ' kind choices choice earlier=

	read -ra choices <<<"$2"
	kind=${choices[0]-}
	case $kind in
	FILE) compopt -o default ;;
	FOLDER | PATH) compopt -o dirnames ;;
	PID) _slat_offer_processes "$1" ;;
	LIST) [[ $1 != *,* ]] || earlier=${1%,*}, ;;
	esac
	for choice in "${choices[@]:1}"; do
		[[ ,$earlier == *,"$choice",* ]] || _slat_offer "$1" "$earlier" "$choice"
	done
}

_slat() {
	# 'COMMAND' has its arguments, 'COMMAND -' its options, and 'COMMAND OPTION' that one's value.
	local -A grammar=(
		# @GRAMMAR@
	)
	local typed=${COMP_WORDS[COMP_CWORD]-} command=slat option='' word options

	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		if [[ $option ]]; then
			# Bash makes three words of --option=value.
			[[ $word == = ]] || option=
		elif [[ $word == -?* ]]; then
			[[ ! ${grammar["$command $word"]-} ]] || option=$word
		elif [[ $command == slat && ${grammar["$word -"]-} ]]; then
			command=$word
		elif [[ ${grammar["$command $word -"]-} ]]; then
			command+=" $word"
		fi
	done

	COMPREPLY=()
	if [[ $option ]]; then
		_slat_offer_value "${typed#=}" "${grammar["$command $option"]}"
	elif [[ $typed == -* || ! ${grammar[$command]-} ]]; then
		IFS=' ' read -ra options <<<"${grammar["$command -"]}"
		_slat_offer "$typed" '' "${options[@]}"
	else
		_slat_offer_value "$typed" "${grammar[$command]}"
	fi
}

complete -F _slat slat
