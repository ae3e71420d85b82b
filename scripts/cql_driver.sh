#!/usr/bin/env bash
# Runs cargo on the CQL driver: `build FOLDER` leaves its library and headers there; `lint` checks it.
#
# All checkouts share one cargo folder in the cache, so the dependencies compile only once.
set -euo pipefail

cache=${LEVEE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/levee}
export CARGO_TARGET_DIR=$cache/cargo
cd "$(dirname "${BASH_SOURCE[0]}")/../src/engines/cql/driver"

mkdir -p "$CARGO_TARGET_DIR"
exec 3>"$CARGO_TARGET_DIR/checkout.lock"
flock 3

# Cargo goes by file times, and would take another checkout's build of this crate for a fresh one.
cargo clean --quiet --release --locked --package levee-cql

case $1 in
  build)
    cargo build --release --locked
    cp "$CARGO_TARGET_DIR/release/liblevee_cql.a" "$2"
    cp "$CARGO_TARGET_DIR"/cxxbridge/{levee-cql/bridge.rs.h,rust/cxx.h} "$2"
    ;;
  lint)
    cargo fmt --check
    cargo clippy --quiet --release --locked -- --deny warnings
    ;;
esac
