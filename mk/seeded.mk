# SPDX-License-Identifier: MIT
# Faults that are put into a copy of the source, to show that the tests can fail.

.PHONY: test-seeded-faults soak-seeded-faults

test-seeded-faults:
	@tests/seeded/check

soak-seeded-faults:
	@scripts/need-packages $(CHECK_PACKAGES) rsync
	@tests/seeded/run
