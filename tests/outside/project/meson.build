# SPDX-License-Identifier: MIT
# A user's project. tests/outside/subproject adds the wrap file, and examples/minimal.c.
project('user', 'c', default_options: ['werror=true', 'c_std=c11'])

link_args = []
if host_machine.system() == 'none'
  # It is only linked, to show that it needs these two and nothing else.
  link_args = ['-nostdlib', '-static', '-Wl,--entry=main,--defsym=memset=0,--defsym=memcpy=0']
else
  executable('minimal', 'minimal.c', dependencies: dependency('slat-posix'))
endif

executable('on_block', 'on_block.c', c_args: ['-ffreestanding', '-fno-stack-protector'],
  link_args: link_args,
  dependencies: [dependency('slat', version: '>= 0.1'), dependency('slat-block', static: true)])
