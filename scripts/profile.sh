# shellcheck shell=bash disable=SC2034,SC2154
# How ./x records the profile for the preset `guided`. Expects $root, $build and packages.sh.

# Runs the benchmark on an instrumented build, unless the last profile is of these sources.
need_profile() {
  local instrumented=$root/build/instrumented
  local counts=$instrumented/counts profile=$instrumented/levee.profdata

  need_packages "${bench_packages[@]}" "${instrumentation_packages[@]}" time
  need_python
  preset=instrumented build=$instrumented build_targets levee levee_load_client
  [[ $instrumented/levee -nt $profile ]] || return 0

  # Ninja doesn't know that every object depends on the profile.
  rm -rf "$counts" "$build"

  echo "x: recording a profile, which takes a few minutes" >&2
  env --unset=LEVEE_BENCH_BINARY LEVEE_PRESET=instrumented LLVM_PROFILE_FILE="$counts/%p.profraw" \
    PYTHONPATH="$root" python -m bench messages history jobs --alone --seconds 2 --scale 0.1 >/dev/null
  llvm-profdata-19 merge --output "$profile" "$counts"
}
