# SPDX-License-Identifier: MIT
# For 'make test-interleavings'. Millions of plays leave no time for the sanitizers.

search_base = declare_dependency(include_directories: test_includes,
  compile_args: test_args + ['-DSLAT_PAUSE_EVERYWHERE'], dependencies: cmocka)
search = static_library('search', slat_sources, hardware, model,
  'choices.c', 'footprint.c', 'formats.c', 'guest.c', 'log_operations.c', 'operations.c',
  'pairing.c', 'search.c', 'starts.c', 'touches.c',
  dependencies: search_base, override_options: light, pic: false, build_by_default: false)

foreach name, main : { 'interleavings': 'main.c', 'search-tests': 'search_tests.c' }
  executable(name, main, link_whole: search, dependencies: search_base, override_options: light,
    build_by_default: false)
endforeach
