# SPDX-License-Identifier: MIT
# The lines of src/ that the tests of 'make check' run.

LEAST_COVERAGE := 95
COVERAGE_SUITES := model stress library hosts reclaim

.PHONY: coverage

# Counting the tests' own lines would only take time.
build/coverage/build.ninja:
	@scripts/need-packages $(CHECK_PACKAGES)
	@meson setup build/coverage -Dtests=true -Db_coverage=true -Dbuildtype=plain \
		-Dc_args=-fprofile-filter-files=/src/ >/dev/null

# Counting adds symbols to the libraries, which the tests of their symbols would refuse.
coverage: build/coverage/build.ninja
	@find build/coverage -name '*.gcda' -delete
	@meson test -C build/coverage $(COVERAGE_SUITES:%=--suite %) --no-suite symbols \
		--print-errorlogs
	@scripts/coverage build/coverage $(LEAST_COVERAGE)
