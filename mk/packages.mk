# SPDX-License-Identifier: MIT
# Debian's packages: see docs/operating.md.

DEB_PACKAGES := $(LIB_PACKAGES) build-essential debhelper dh-dkms lintian

.PHONY: deb test-deb soak-packages

deb:
	@scripts/need-packages $(DEB_PACKAGES)
	@scripts/build-deb

test-deb: deb
	tests/packages/run

soak-packages: deb lab-base build/lab/guest
	tests/packages/soak
