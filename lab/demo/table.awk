# SPDX-License-Identifier: MIT
# Sets files of STEP|WHAT|COUNT lines side by side, each in a column headed by the file's name.

BEGIN { FS = "|" }

FNR == 1 {
	heading[++columns] = FILENAME
	sub(".*/", "", heading[columns])
}

columns == 1 { step[++rows] = $1; what[rows] = $2 }

{ count[$1, $2, columns] = $3 }

END {
	printf "\n%-40s", "Counts (emulated)"
	for (column = 1; column <= columns; column++)
		printf "%10s", heading[column]
	print ""
	for (row = 1; row <= rows; row++) {
		if (step[row] != step[row - 1])
			print step[row]
		printf "  %-38s", what[row]
		for (column = 1; column <= columns; column++)
			printf "%10s", count[step[row], what[row], column]
		print ""
	}
}
