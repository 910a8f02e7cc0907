project('slat', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2', 'werror=true'])

slat_include = include_directories('include')
slat_private_include = include_directories('src')

# The module's build takes every file under src/ but those of vm and reclaim.
slat_sources = files(
  'src/config.c',
  'src/format/arm64.c',
  'src/format/entry.c',
  'src/format/geometry.c',
  'src/format/make.c',
  'src/format/radix.c',
  'src/format/riscv.c',
  'src/format/x86.c',
  'src/pool/cache.c',
  'src/pool/shrinker.c',
  'src/reclaim/ask.c',
  'src/reclaim/inspect.c',
  'src/reclaim/members.c',
  'src/reclaim/note.c',
  'src/reclaim/pick.c',
  'src/reclaim/walk.c',
  'src/result.c',
  'src/tree/age.c',
  'src/tree/backoff.c',
  'src/tree/bitmap.c',
  'src/tree/change.c',
  'src/tree/check.c',
  'src/tree/detach.c',
  'src/tree/dump.c',
  'src/tree/expire.c',
  'src/tree/fast_fault.c',
  'src/tree/fault.c',
  'src/tree/fill.c',
  'src/tree/flush.c',
  'src/tree/group.c',
  'src/tree/harvest.c',
  'src/tree/link.c',
  'src/tree/lookup.c',
  'src/tree/maintain.c',
  'src/tree/map.c',
  'src/tree/marks.c',
  'src/tree/merge.c',
  'src/tree/permissions.c',
  'src/tree/protect.c',
  'src/tree/recent.c',
  'src/tree/recover.c',
  'src/tree/report.c',
  'src/tree/split.c',
  'src/tree/sweep.c',
  'src/tree/teardown.c',
  'src/tree/tree.c',
  'src/tree/unmap.c',
  'src/tree/visit.c',
  'src/tree/walk.c',
  'src/tree/worker.c',
  'src/vm/age.c',
  'src/vm/agent.c',
  'src/vm/check.c',
  'src/vm/fault.c',
  'src/vm/index.c',
  'src/vm/invalidate.c',
  'src/vm/invalidations.c',
  'src/vm/log_bitmap.c',
  'src/vm/log_mark.c',
  'src/vm/log_switch.c',
  'src/vm/merge.c',
  'src/vm/slots.c',
  'src/vm/split.c',
  'src/vm/stats.c',
  'src/vm/vm.c',
  'src/vm/worst_case.c',
)

cc = meson.get_compiler('c')
engine_args = [
  '-ffreestanding', '-Wconversion', '-Wshadow', '-Wmissing-prototypes', '-Wstrict-prototypes',
  '-Wvla', '-Wframe-larger-than=1024',
] + cc.get_supported_arguments('-mgeneral-regs-only', '-fno-semantic-interposition')

exports = meson.current_source_dir() / 'src/libslat.map'
slat_lib = both_libraries('slat', slat_sources,
  include_directories: [slat_include, slat_private_include],
  c_args: engine_args,
  link_args: '-Wl,--version-script=' + exports,
  link_depends: exports,
  version: meson.project_version(),
  install: true)
slat_dep = declare_dependency(include_directories: slat_include,
  link_with: slat_lib.get_shared_lib())

install_subdir('include/slat', install_dir: get_option('includedir'))
import('pkgconfig').generate(slat_lib, description: 'Second-stage page tables for hypervisors')

subdir('hosts/block')
subdir('hosts/posix')
subdir('examples')
if get_option('cli')
  subdir('cli')
endif

if get_option('tests')
  subdir('tests')
  if get_option('cli')
    subdir('tests/cli')
  endif
endif
