# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced by the scripts that start Bochs: how to run it with nobody at a terminal.

# prepare_bochs FOLDER: standard input has the machine's own settings. Sets bochs_command, which
# runs in FOLDER, and writes the first serial port to 'console' there.
prepare_bochs() {
	cat >"$1/bochsrc"
	cat >>"$1/bochsrc" <<-END
		vgaromimage: file=/usr/share/vgabios/vgabios.bin
		com1: enabled=1, mode=file, dev=console
		display_library: term
		speaker: enabled=0
		sound: driver=dummy
		clock: sync=none
		panic: action=fatal
	END
	# Debian's build starts in its debugger.
	echo continue >"$1/commands"
	# shellcheck disable=SC2034
	bochs_command=(env -C "$1" TERM=dumb bochs -q -f bochsrc -rc commands)
}
