# SPDX-License-Identifier: MIT

program = executable('reclaim-scenarios',
  'calls.c', 'failing_calls.c', 'interruptions.c', 'policy.c', 'random.c', 'refaults.c', 'rig.c',
  'scenarios.c', 'swap.c', 'swap_failures.c', 'swap_room.c', 'swapped_guest.c', '../hosts/waiter.c',
  link_args: '-Wl,--wrap=pwrite64,--wrap=pread64,--wrap=posix_memalign',
  dependencies: hosts['asan'], override_options: none)
test('reclaim', program, args: 'few', suite: 'reclaim', timeout: 300)
test('reclaim-long', program, args: 'all', suite: 'soak', timeout: 1800,
  env: ['SLAT_TEST_SCALE=10'])

strict = ['TSAN_OPTIONS=halt_on_error=1 atexit_sleep_ms=0']
foreach name, host : hosts
  program = executable('swap-races-' + name, 'races.c', 'swapped_guest.c',
    dependencies: host, override_options: none)
  test('swap-races-' + name, program, args: 'few', suite: 'reclaim', timeout: 300, env: strict)
  test('swap-races-' + name + '-long', program, args: 'all', suite: 'soak', timeout: 3600,
    env: strict + ['SLAT_TEST_EVICTIONS=15000'])
  if name == 'asan'
    test('a-million-evictions', program, args: 'ept4', suite: 'soak', timeout: 3600,
      env: ['SLAT_TEST_EVICTIONS=1000000'])
  endif
endforeach
