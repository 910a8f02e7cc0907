# SPDX-License-Identifier: MIT
# What the other files here share.

MAKE_ON_ALL_CORES = $(MAKE) --no-print-directory -s -j "$$(nproc)"

# $(call tidy,SOURCES,COMPILER_FLAGS[,OPTIONS]). A file at a time: clang-tidy 14 carries its
# analysis of va_list over from one file to the next.
tidy = printf '%s\n' $(1) | xargs -P "$$(nproc)" -I {} clang-tidy --quiet $(3) {} -- $(2)

# $(call include-dependencies,FOLDER): those that the compiler wrote there. Without the empty rule,
# make would look for a way to build them.
include-dependencies = $(foreach found,$(shell find $(1) -name '*.d' 2>/dev/null), \
	$(eval $(found): ;)$(eval include $(found)))
