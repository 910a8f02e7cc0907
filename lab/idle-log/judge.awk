# SPDX-License-Identifier: MIT
# Reads lines of KVM GIB MODE MICROSECONDS, and prints each KVM's least time for each size and mode.
# Exits with 1 if slat misses its goal.

BEGIN {
	MOST = 1.5
	calls["manual"] = "fetch, then clear"
	calls["plain"] = "plain fetch"
}

{
	name = sprintf("%2d GiB, %s", $2, calls[$3])
	if (!seen[name]++)
		names[++rows] = name
	if (!(($1, name) in least) || $4 < least[$1, name])
		least[$1, name] = $4
}

END {
	printf "%-32s%10s%10s%8s\n", "An idle log, in us (emulated)", "stock", "slat", "ratio"
	for (row = 1; row <= rows; row++) {
		stock = least["stock", names[row]]
		slat = least["slat", names[row]]
		missed = !stock || !slat || slat > MOST * stock
		printf "  %-30s%10d%10d%8.2f  at most %.1f: %s\n", names[row], stock, slat,
		       stock ? slat / stock : 0, MOST, missed ? "FAILED" : "ok"
		failed += missed
	}
	exit failed > 0 || !rows
}
