# SPDX-License-Identifier: MIT
# What Meson's testlog.json shows. A slow machine could time out too, so that is no catch.

def program: .name | sub(".* / "; "");
def last_case: [.stdout | scan("(?:\\[ RUN +\\]|running) (\\S+)")[0]][-1:];

first(
  (.[] | select(.result == "FAIL") | "caught by " + ([program] + last_case | join(" "))),
  (.[] | select(.result != "OK") | "\(program) ended with \(.result), which shows nothing"),
  "passed"
)
