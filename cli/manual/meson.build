# SPDX-License-Identifier: MIT
# The manual page and bash's completion, which are made by asking the command.

slat_manual = custom_target('slat.1',
  input: 'slat.1.in',
  output: 'slat.1',
  command: [find_program('make-page'), slat_command, '@INPUT@'],
  depend_files: ['help.sh', 'roff.awk'],
  capture: true,
  install: true,
  install_dir: get_option('mandir') / 'man1')

slat_completion = custom_target('slat-completion',
  input: 'completion.sh',
  output: 'slat',
  command: [find_program('make-completion'), slat_command, '@INPUT@'],
  depend_files: 'help.sh',
  capture: true,
  install: true,
  install_dir: get_option('datadir') / 'bash-completion/completions')
