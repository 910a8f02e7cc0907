# SPDX-License-Identifier: MIT
# The model and the threaded tests, for qemu-user. scripts/fetch-cmocka unpacks cmocka's source.

cmocka_folder = '../../build/cross/cmocka'
cmocka_include = include_directories(cmocka_folder / 'include', is_system: true)
cmocka = static_library('cmocka', cmocka_folder / 'src/cmocka.c',
  include_directories: cmocka_include,
  c_args: ['-w', '-DHAVE_SIGNAL_H', '-DHAVE_STRINGS_H', '-DHAVE_INTTYPES_H', '-DHAVE_STRSIGNAL',
    '-DHAVE_SIGLONGJMP', '-DHAVE_GCC_THREAD_LOCAL_STORAGE'])
base = declare_dependency(include_directories: [test_includes, cmocka_include],
  compile_args: test_args, link_args: '-static', link_with: cmocka, dependencies: threads)

# What is not optimised compiles for longer than it runs.
engine = [static_library('engine', slat_sources, dependencies: base, c_args: '-O2'),
  static_library('hardware', hardware, dependencies: base, override_options: light)]
executable('engine-tests', scenarios, dependencies: base,
  link_whole: [engine, static_library('model', model, dependencies: base, override_options: light)])
executable('stress', stress, dependencies: base, link_whole: engine)
