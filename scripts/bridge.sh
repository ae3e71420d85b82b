#!/usr/bin/env bash
# Runs cargo on Levee's Rust: `build FOLDER` leaves its library and headers there; `lint` checks it.
#
# All checkouts share one cargo folder in the cache, so the dependencies compile only once.
set -euo pipefail

cache=${LEVEE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/levee}
export CARGO_TARGET_DIR=$cache/cargo
cd "$(dirname "${BASH_SOURCE[0]}")/../src/engines/bridge"

mkdir -p "$CARGO_TARGET_DIR"
exec 3>"$CARGO_TARGET_DIR/checkout.lock"
flock 3

# Cargo goes by file times, and would take another checkout's build of this crate for a fresh one.
cargo clean --quiet --release --locked --package levee-bridge

case $1 in
  build)
    cargo build --release --locked
    headers=$CARGO_TARGET_DIR/cxxbridge
    cp "$CARGO_TARGET_DIR/release/liblevee_bridge.a" "$headers/rust/cxx.h" "$2"
    cp "$headers/levee-bridge/cql/driver/bridge.rs.h" "$2/cql_driver.rs.h"
    cp "$headers/levee-bridge/tantivy/index/bridge.rs.h" "$2/tantivy_index.rs.h"
    cp "$headers/levee-bridge/tantivy/testing/dictionary.rs.h" "$2/tantivy_testing.rs.h"
    ;;
  lint)
    cargo fmt --check

    # `cargo clippy` would check every dependency again. This way it uses those of the build.
    RUSTC_WORKSPACE_WRAPPER=clippy-driver \
      cargo rustc --quiet --release --locked --crate-type lib -- --deny warnings -C opt-level=0
    ;;
esac
