# SPDX-License-Identifier: MIT
# Turns the command's help texts into a part of the manual page: its synopsis, or its sections.
# A help has a usage line, paragraphs, and items: a term, two spaces or more, and a text.

function escape(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	return "\\&" text
}

# What is typed as it stands is bold, and what stands for a value is in italics.
function syntax(text,    result) {
	text = escape(text)
	while (match(text, /[A-Z][A-Z]+/)) {
		result = result substr(text, 1, RSTART - 1) "\\fI" substr(text, RSTART, RLENGTH) "\\fB"
		text = substr(text, RSTART + RLENGTH)
	}
	sub(/ N$/, " \\fIN", text)
	return "\\fB" result text "\\fR"
}

# An experiment's help repeats the options that the section of 'slat bench' already has.
function end_item(    i, is_table, key) {
	if (!lines)
		return
	key = term SUBSEP line[1]
	if (heading == "slat bench")
		shared[key] = 1
	if (heading !~ /^slat bench / || !(key in shared)) {
		for (i = 1; i <= lines; i++)
			is_table = is_table || line[i] ~ /  /
		print ".TP\n" syntax(term)
		if (is_table)
			print ".nf"
		for (i = 1; i <= lines; i++)
			print escape(line[i])
		if (is_table)
			print ".fi"
	}
	lines = 0
}

/^Usage: / {
	end_item()
	usage = substr($0, length("Usage: ") + 1)
	heading = usage
	sub(/ [[A-Z].*/, "", heading)
	if (part == "sections")
		print ".SS " escape(heading)
	if (part == "synopsis" && heading != "slat bench")
		print syntax(usage) "\n.br"
	in_paragraph = 0
	next
}

part != "sections" {
	next
}

/^$/ {
	end_item()
	in_paragraph = 0
	next
}

lines && /^   / {
	line[++lines] = substr($0, column)
	next
}

/[^ ]  / {
	end_item()
	match($0, /[^ ]  +/)
	column = RSTART + RLENGTH
	term = substr($0, 1, RSTART)
	sub(/^ +/, "", term)
	line[lines = 1] = substr($0, column)
	in_paragraph = 0
	next
}

{
	end_item()
	if (!in_paragraph)
		print ".PP"
	in_paragraph = 1
	print escape($0)
}

END {
	end_item()
}
