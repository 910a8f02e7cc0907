# SPDX-License-Identifier: MIT
# Usage: awk -f judge.awk STOCK SLAT
#
# Both files have lines of STEP|WHAT|FAULTS. Exits with 1 if slat misses a goal.

BEGIN { FS = "|" }

{ faults[FILENAME == ARGV[1] ? "stock" : "slat", $1 "|" $2] = $3 }

# slat's faults in the one or two rows may be at most this percentage of stock's.
function goal(name, most, row, second_row,    stock, slat, missed) {
	stock = faults["stock", row] + faults["stock", second_row]
	slat = faults["slat", row] + faults["slat", second_row]
	missed = !stock || !slat || 100 * slat > most * stock
	printf "%-40s %5.1f%% of stock's faults, at most %4.1f%%: %s\n", name,
	       stock ? 100 * slat / stock : 0, most, missed ? "FAILED" : "ok"
	failed += missed
}

END {
	goal("Booting on 64 KiB folios", 12.5, "Boot|on 64 KiB folios")
	goal("A post-copy's destination", 5, "Post-copy|resuming and reading")
	goal("Reading a private snapshot", 10, "Private snapshot|resuming and reading")
	goal("Writing it afterwards", 55, "Private snapshot|then writing")
	goal("Reading a shared snapshot", 10, "Shared snapshot|resuming and reading")
	goal("Reading and writing it", 12.5, "Shared snapshot|resuming and reading",
	     "Shared snapshot|then writing")
	exit failed > 0
}
