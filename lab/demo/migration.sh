# SPDX-License-Identifier: MIT
# shellcheck shell=dash disable=SC2154 # $reply comes from qemu.sh.
# Sourced after qemu.sh: a live migration to the QEMU that listens on /tmp/migration.

# migration_is STATUS
migration_is() {
	qmp query-migrate
	case $reply in *'"status": "failed"'*) fail "the migration failed: $reply" ;; esac
	case $reply in *"\"status\": \"$1\""*) return 0 ;; esac
	return 1
}

# set_capability NAME true|false
set_capability() {
	qmp migrate-set-capabilities "\"capabilities\": [{\"capability\": \"$1\", \"state\": $2}]"
}

# With next to no downtime allowed, QEMU goes on copying what the guest dirties.
start_migration() {
	set_capability pause-before-switchover true
	qmp migrate-set-parameters '"downtime-limit": 1'
	qmp migrate '"uri": "unix:/tmp/migration"'
}

# rounds_are_done COUNT
rounds_are_done() {
	migration_is pre-switchover || [ "$(reply_number dirty-sync-count)" -ge "$1" ]
}

# With plenty of downtime, QEMU stops the guest. It then waits for us with the dirty log still on.
copy_the_last_round() {
	qmp migrate-set-parameters '"downtime-limit": 2000000'
	await "the migration's last round" migration_is pre-switchover
}

switch_over() {
	qmp migrate-continue '"state": "pre-switchover"'
	await "the migration to end" migration_is completed
}

guest_is_running() {
	qmp query-status
	case $reply in *'"running": true'*) return 0 ;; esac
	return 1
}
