# shellcheck shell=bash disable=SC2034,SC2154
# How ./x runs the sanitizers and the fuzzers. Expects $root, $cache and packages.sh.

# The C++ tests that this leaves out run on one thread, or repeat others at a larger size.
concurrent_unit_tests='-*QueueAtScale*:*Fairness*:*QueueSimulation*:*SkewedShards*'
concurrent_blackbox_tests=(
  tests/test_{backup,grpc_messages,http_messages,jobs,lifecycle,migration,monitoring,search,shards}.py
)

need_sanitizers() {
  need_packages "${instrumentation_packages[@]}"

  export ASAN_OPTIONS=detect_stack_use_after_return=1:${ASAN_OPTIONS:-}
  export LSAN_OPTIONS=suppressions=$root/scripts/lsan.supp:print_suppressions=0:${LSAN_OPTIONS:-}
  export UBSAN_OPTIONS=print_stacktrace=1:${UBSAN_OPTIONS:-}
  export TSAN_OPTIONS=suppressions=$root/scripts/tsan.supp:${TSAN_OPTIONS:-}
}

# without_reports PRESET COMMAND...: runs a command of ./x, and fails if any process made a report.
# An exit status isn't enough, since tests kill some servers and expect some commands to fail.
without_reports() {
  local reports=$root/build/$1/reports status=0
  local options=log_path=$reports/report
  rm -rf "$reports"
  mkdir -p "$reports"

  LEVEE_PRESET=$1 ASAN_OPTIONS=$options UBSAN_OPTIONS=$options TSAN_OPTIONS=$options \
    "$root/x" "${@:2}" || status=$?

  if compgen -G "$reports/*" >/dev/null; then
    cat "$reports"/* >&2
    status=1
  fi
  return "$status"
}

run_sanitized_tests() {
  without_reports address test
  without_reports thread unit --gtest_filter="$concurrent_unit_tests"
  without_reports thread blackbox "${concurrent_blackbox_tests[@]}"
}

# What a target has learnt stays in the cache for its next run. An input that fails is left in build/.
fuzz() {
  local seconds=${1:-60} targets=("${@:2}") target seeds
  ((${#targets[@]} > 0)) || targets=(formats imports records requests texts tokens)

  local preset=address build=$root/build/address
  build_targets levee_fuzz

  for target in "${targets[@]}"; do
    seeds=$root/fuzz/seeds/$target
    [[ -d $seeds ]] || misused "there is no fuzz target '$target'"
    rm -rf "$build/scratch"
    mkdir -p "$cache/fuzz/$target" "$build/scratch"

    LEVEE_FUZZ_TARGET=$target TMPDIR=$build/scratch "$build/levee_fuzz" \
      -max_total_time="$seconds" -timeout=20 -verbosity=0 -print_final_stats=1 \
      -artifact_prefix="$root/build/$target-" "$cache/fuzz/$target" "$seeds"
  done
}
