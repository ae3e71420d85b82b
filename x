#!/usr/bin/env bash
# The one script that builds, runs, tests, lints and packages Levee. It installs what each needs.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
preset=${LEVEE_PRESET:-release}
build=$root/build/$preset
cache=${LEVEE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/levee}
export LEVEE_CACHE=$cache

# More than the cores, because tests spend much of their time waiting for syncs and timeouts.
test_processes=$(($(nproc) + 1))

# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"
# shellcheck source=scripts/profile.sh
source "$root/scripts/profile.sh"
# shellcheck source=scripts/sanitizers.sh
source "$root/scripts/sanitizers.sh"

usage() {
  cat <<'USAGE'
Usage: ./x COMMAND

  run [ARGS]        Build, then start `levee serve ARGS`
  chat [ARGS]       Build, then start the example chat on http://127.0.0.1:8000
  build             Build build/release/levee
  package           Build a .deb of that binary, in build/
  test              Run every test
  test --sanitize   Run them under ASan and UBSan, and the concurrent ones under TSan
  unit [ARGS]       Run the C++ tests; ARGS go to GoogleTest
  blackbox [ARGS]   Run the tests of the real binary; ARGS go to pytest
  lint [FOLDER...]  Check format, lint and layers; FOLDERs narrow clang-tidy
  format            Rewrite the sources in the project's format
  generate          Rewrite the client libraries' generated files, from the server's API
  bench [ARGS]      Measure Levee beside its peers

  cassandra start [N], stop, erase   Run N Cassandra nodes on 127.0.0.1 to 127.0.0.N, port 9042
  nodetool ARGS                      Run Cassandra's nodetool on the first of them
  opensearch start, stop, erase      Run one OpenSearch node on 127.0.0.1, port 9200
  with-fdb [--processes 3] COMMAND   Run COMMAND with a fresh FoundationDB in LEVEE_TEST_FDB
  fuzz [SECONDS [TARGET...]]         Run the libFuzzer targets, each for a minute by default
  try-super-disk                     Run deploy/super-disk.sh in a virtual machine

LEVEE_PRESET=address or LEVEE_PRESET=thread gives any command a sanitizer's build.
LEVEE_PRESET=guided gives it a profile-guided one, which is faster and takes longer to make.
USAGE
}

misused() {
  echo "x: $1" >&2
  usage >&2
  exit 2
}

# Builds the given CMake targets. Output goes to standard error, which leaves standard output to Levee.
build_targets() {
  need_packages "${build_packages[@]}"
  need_rust
  need_npm
  case $preset in
    address | thread) need_sanitizers ;;
    guided) need_profile ;;
  esac

  # GoogleTest may have been installed since the last configuration.
  if [[ ! -f $build/build.ninja ]] || ! ninja -C "$build" -t query "${@: -1}" &>/dev/null; then
    cmake -S "$root" --preset "$preset" --log-level=WARNING >&2
  fi

  # An upgrade of libc dates its headers in the past, so Ninja would keep a precompiled header that
  # clang refuses.
  find "$build" -name '*.pch' ! -newermc /usr/include/pthread.h -delete

  cmake --build "$build" --parallel "$(nproc)" --target "$@" >&2
}

# Prints the project's files that match the patterns, committed or not.
project_files() {
  git ls-files --cached --others --exclude-standard --deduplicate -- "$@" | while read -r file; do
    [[ ! -f $file ]] || echo "$file"
  done
}

package() {
  need_packages "${build_packages[@]}" "${deb_packages[@]}"
  build_targets levee
  cpack --config "$build/CPackConfig.cmake" -B "$root/build"
}

try_super_disk() {
  need_packages "${virtual_machine_packages[@]}"
  need_unpacked "$cache/guest" busybox-static mdadm "$(debian_kernel)"
  tests/super_disk_vm/host.sh "$cache/guest"
}

run_unit_tests() {
  need_packages "${build_packages[@]}" "${test_packages[@]}"
  build_targets levee_tests
  "$build/levee_tests" --gtest_brief=1 "$@"
}

# Runs the C++ tests in several processes, and prints what each said once all have ended.
run_unit_tests_in_parallel() {
  local index processes=() status=0
  for ((index = 0; index < test_processes; index++)); do
    GTEST_TOTAL_SHARDS=$test_processes GTEST_SHARD_INDEX=$index \
      "$build/levee_tests" --gtest_brief=1 &>"$build/unit-$index.log" &
    processes+=($!)
  done

  for index in "${!processes[@]}"; do
    wait "${processes[index]}" || status=1
    cat "$build/unit-$index.log"
  done
  return "$status"
}

run_blackbox_tests() {
  need_packages "${build_packages[@]}" "${test_packages[@]}" "${blackbox_packages[@]}" \
    "${deb_packages[@]}"
  need_python
  need_promtool
  build_targets levee
  LEVEE_TEST_BINARY=${LEVEE_TEST_BINARY:-$build/levee} python -m pytest "$@"
}

cassandra() {
  need_packages "${java_packages[@]}"
  python3 -m scripts.cassandra "$@"
}

opensearch() {
  need_packages "${java_packages[@]}"
  python3 -m scripts.opensearch "$@"
}

with_fdb() {
  python3 -m scripts.foundationdb "$@"
}

# Runs beside a fresh OpenSearch, Cassandra and fdbserver, unless LEVEE_TEST_SEARCH, LEVEE_TEST_CQL
# and LEVEE_TEST_FDB already name clusters. Debian has no FoundationDB to install, so its tests may
# be skipped.
run_all_tests() {
  need_packages "${build_packages[@]}" "${test_packages[@]}"
  build_targets levee levee_tests

  if [[ -z ${LEVEE_TEST_SEARCH:-} ]]; then
    opensearch with "$root/x" test
  elif [[ -z ${LEVEE_TEST_CQL:-} ]]; then
    cassandra with "$root/x" test
  elif [[ -z ${LEVEE_TEST_FDB:-} ]] && hash fdbserver fdbcli 2>/dev/null; then
    with_fdb "$root/x" test
  else
    run_unit_tests_in_parallel
    run_blackbox_tests --numprocesses "$test_processes" --dist loadfile
    [[ -n ${LEVEE_TEST_FDB:-} ]] ||
      echo "The FoundationDB tests were skipped: fdbserver and fdbcli are not on PATH."
  fi
}

lint() {
  need_packages "${build_packages[@]}" "${test_packages[@]}" "${bench_packages[@]}" \
    "${lint_packages[@]}"
  need_python
  need_rust fmt clippy
  need_npm

  project_files '*.cc' '*.h' '*.proto' | xargs clang-format-19 --dry-run --Werror
  project_files x .ci/run '*.sh' 'deploy/debian/p*' | xargs shellcheck --external-sources
  ruff format --quiet --check
  ruff check --quiet
  mypy
  python scripts/check_layers.py
  scripts/bridge.sh lint
  scripts/console.sh lint
  clients/typescript/tasks.sh lint
  examples/chat/web.sh lint

  cmake --preset "$preset" --log-level=WARNING >/dev/null
  build_targets levee_bridge_build levee_proto
  python scripts/tidy.py --build "$build" --cache "$cache/tidy" "$@"
}

format() {
  need_packages "${lint_packages[@]}"
  need_python
  need_rust fmt
  need_npm

  project_files '*.cc' '*.h' '*.proto' | xargs clang-format-19 -i
  cargo fmt --manifest-path src/engines/bridge/Cargo.toml
  scripts/console.sh format
  clients/typescript/tasks.sh format
  examples/chat/web.sh format
  ruff check --quiet --select I --fix
  ruff format --quiet
}

chat() {
  need_python
  build_targets levee
  clients/typescript/tasks.sh build
  PYTHONPATH=clients/python/src exec python -m examples.chat \
    --levee "$build/levee" --data "$root/build/chat" "$@"
}

generate() {
  need_python
  build_targets levee
  python -m scripts.clients "$build/levee"
}

bench() {
  need_packages "${build_packages[@]}" "${bench_packages[@]}"
  need_python
  build_targets levee levee_herd_clients levee_load_client

  local packages
  read -ra packages <<<"$(PYTHONPATH=$root python -m bench --list-packages "$@")"
  need_packages "${packages[@]}"

  PYTHONPATH=$root python -m bench "$@"
}

command=${1:-help}
shift || true

# Paths given to `run` and `bench` are the caller's, so those two stay in the caller's folder.
[[ $command == run || $command == bench ]] || cd "$root"

case $command in
  run)
    build_targets levee
    exec "$build/levee" serve "$@"
    ;;
  chat) chat "$@" ;;
  build) build_targets levee ;;
  package) package ;;
  test)
    case ${1:-} in
      '') run_all_tests ;;
      --sanitize) run_sanitized_tests ;;
      *) misused "unknown flag '$1'" ;;
    esac
    ;;
  fuzz) fuzz "$@" ;;
  unit) run_unit_tests "$@" ;;
  blackbox) run_blackbox_tests "$@" ;;
  lint) lint "$@" ;;
  format) format ;;
  generate) generate ;;
  bench) bench "$@" ;;
  cassandra) cassandra "$@" ;;
  nodetool) cassandra nodetool "$@" ;;
  opensearch) opensearch "$@" ;;
  with-fdb) with_fdb "$@" ;;
  try-super-disk) try_super_disk ;;
  help | --help | -h) usage ;;
  *) misused "unknown command '$command'" ;;
esac
