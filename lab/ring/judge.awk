# SPDX-License-Identifier: MIT
# Usage: awk -f judge.awk STOCK SLAT
#
# Both files have lines of STEP|WHAT|COUNT. Exits with 1 if slat misses the goal.

BEGIN { FS = "|"; TIMES_FEWER = 16 }

$2 == "faults" { if (FILENAME == ARGV[1]) stock = $3; else slat = $3 }

END {
	missed = !stock || !slat || TIMES_FEWER * slat > stock
	printf "A logged pass takes %d faults, at most 1/%d of stock's, or %d: %s\n", slat,
	       TIMES_FEWER, stock / TIMES_FEWER, missed ? "FAILED" : "ok"
	exit missed
}
