# SPDX-License-Identifier: MIT
# None of these opens /dev/kvm: 'make test-cli' does that, in the lab.

foreach name : ['arguments', 'soft', 'scan', 'jitter', 'numa', 'overcommit', 'report', 'status']
  test('cli-' + name, find_program(name), args: slat_command, suite: 'cli', timeout: 120)
endforeach
