# SPDX-License-Identifier: MIT
# Usage: awk [-v partial=1] -f judge.awk LIMITS RESULTS
#
# Prints the table, and exits with 1 if slat loses. RESULTS has a line 'workload NAME' for each row,
# and lines 'figure KVM NAME FIGURE VALUE'. Unless it is partial, every limit must meet its figure.

BEGIN {
	common_count = split("faults flushes tables", common)
	for (i = 1; i <= common_count; i++)
		is_common[common[i]] = 1
	more_is_better["huge_pages"] = 1
}

function complain(text) {
	complaints = complaints text "\n"
}

FILENAME == ARGV[1] {
	if (/^[ \t]*(#|$)/)
		next
	if (NF != 4 || $3 !~ /^(goal|allowance)$/ || $4 !~ /^[0-9]+$/)
		complain(FILENAME ":" FNR ": not 'WORKLOAD FIGURE goal|allowance NUMBER'")
	else if (($1, $2, $3) in limit)
		complain(FILENAME ":" FNR ": a second " $3 " for this figure")
	else {
		limit[$1, $2, $3] = $4
		unused[$1, $2] = FILENAME ":" FNR ": " $1 " has no figure '" $2 "'"
	}
	next
}

$1 == "workload" { row[++rows] = $2 }

$1 == "figure" && NF == 5 && $5 ~ /^-?[0-9]+$/ {
	value[$2, $3, $4] = $5
	if (!($4 in is_common) && !(($3, $4) in is_own)) {
		is_own[$3, $4] = 1
		own[$3] = own[$3] " " $4
	}
}

function shown(kvm, name, figure) {
	return (kvm, name, figure) in value ? value[kvm, name, figure] : "-"
}

function remark(text) {
	verdict = verdict (verdict == "" ? "" : "; ") text
}

function lose(text) {
	remark("FAILED: " text)
	lost = 1
}

# Adds to the row's verdict.
function judge(name, figure,    workload, sign, slat, stock, excess) {
	workload = name
	sub("/.*", "", workload)
	delete unused[workload, figure]
	slat = shown("slat", name, figure)
	stock = shown("stock", name, figure)
	if (slat == "-" || stock == "-") {
		if (!incomplete++)
			lose("did not finish on " (slat == "-" ? "slat" : "stock"))
		return
	}
	sign = figure in more_is_better ? -1 : 1
	excess = sign * (slat - stock)
	if ((workload, figure, "goal") in limit && sign * (slat - limit[workload, figure, "goal"]) > 0)
		lose(figure " short of the goal of " limit[workload, figure, "goal"])
	else if (excess <= 0)
		return
	else if ((workload, figure, "allowance") in limit &&
		 excess <= limit[workload, figure, "allowance"] + 0)
		remark(figure " within " limit[workload, figure, "allowance"] " of stock")
	else
		lose(figure " worse than stock")
}

function print_row(name,    i, count, figures, text) {
	verdict = ""
	lost = incomplete = 0
	printf "%-24s", name
	for (i = 1; i <= common_count; i++) {
		printf " %7s %6s", shown("stock", name, common[i]), shown("slat", name, common[i])
		judge(name, common[i])
	}
	count = split(own[name], figures)
	for (i = 1; i <= count; i++) {
		text = text sprintf("  %-10s %5s %6s", figures[i], shown("stock", name, figures[i]),
				    shown("slat", name, figures[i]))
		judge(name, figures[i])
	}
	printf "%-25s  %s\n", text, verdict == "" ? "ok" : verdict
	failed += lost
}

END {
	printf "%-24s %14s %14s %14s %24s\n", "Counts (emulated)", "Faults", "Flushes", "Tables",
	       "Own figure"
	printf "%-24s %7s %6s %7s %6s %7s %6s %17s %6s\n", "", "stock", "slat", "stock", "slat",
	       "stock", "slat", "stock", "slat"
	for (r = 1; r <= rows; r++)
		print_row(row[r])
	if (!partial)
		for (key in unused)
			complain(unused[key])
	if (!rows)
		complain("no workload ran")
	printf "%s%d passed, %d failed\n", complaints, rows - failed, failed
	exit failed || complaints != ""
}
