# SPDX-License-Identifier: MIT

slat_block_include = include_directories('include')
slat_block_sources = files(
  'block.c',
  'heap.c',
  'layout.c',
  'modes.c',
  'plan.c',
)

# Static only, and linked with libslat.a of the same version: it knows the engine's sizes.
slat_block_lib = static_library('slat-block', slat_block_sources,
  include_directories: [slat_block_include, slat_include, slat_private_include],
  c_args: engine_args,
  build_by_default: standalone,
  install: standalone)
slat_block_dep = declare_dependency(include_directories: [slat_block_include, slat_include],
  link_with: [slat_block_lib, slat_lib.get_static_lib()])
meson.override_dependency('slat-block', slat_block_dep)

if standalone
  install_headers('include/slat/block.h', subdir: 'slat')
  import('pkgconfig').generate(name: 'slat-block',
    description: 'slat on one block of memory, with no libc',
    libraries: ['-L${libdir}', '-lslat-block', '-l:libslat.a'])
endif
