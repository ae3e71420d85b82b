# shellcheck shell=bash disable=SC2034,SC2154
# What ./x needs from Debian and PyPI, and how it gets it. Expects $root and $cache.

build_packages=(
  ccache clang-19 cmake lld-19 ninja-build pkgconf protobuf-compiler
  libabsl-dev libarchive-dev libboost-json1.81-dev libboost-url1.81-dev libcli11-dev libcsv-dev
  libcurl4-openssl-dev libfmt-dev libgrpc++-dev libicu-dev libisal-dev libjemalloc-dev libjwt-dev
  libprotobuf-dev librocksdb-dev libsimdjson-dev libspdlog-dev libsqlite3-dev libssl-dev
  libstdc++-12-dev libtomlplusplus-dev libxxhash-dev prometheus-cpp-dev tzdata
)
test_packages=(libgmock-dev libgtest-dev zstd)
blackbox_packages=(
  chromium chromium-driver curl e2fsprogs fonts-dejavu-core fonts-noto-color-emoji jq openssl
  rocksdb-tools systemd zsh
)
bench_packages=(libnghttp2-dev)
deb_packages=(dpkg-dev file)
instrumentation_packages=(libclang-rt-19-dev llvm-19)
lint_packages=(clang-format-19 clang-tidy-22 git shellcheck)
java_packages=(maven openjdk-17-jre-headless python3)
virtual_machine_packages=(e2fsprogs qemu-system-x86)

# Installs those of the given Debian packages that are missing. Elsewhere it lists them, and goes on
# in the hope that their equivalents are there.
need_packages() {
  if [[ ! -f /etc/debian_version ]]; then
    echo "x: this isn't Debian; install the equivalents of: $*" >&2
    return
  fi

  local package missing=()
  for package in "$@"; do
    if [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>&1) != installed ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0

  echo "x: installing ${missing[*]}" >&2
  apt_get_as_root update
  apt_get_as_root install --yes --no-install-recommends "${missing[@]}"
}

apt_get_as_root() {
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get -qq "$@" >&2
}

# Keeps the npm that is installed, wherever it came from.
need_npm() {
  hash npm 2>/dev/null || need_packages ca-certificates npm
}

# Puts promtool on PATH. Installing Debian's package would start a Prometheus server, so it is only
# unpacked.
need_promtool() {
  local unpacked=$cache/prometheus
  PATH=$PATH:$unpacked/usr/bin
  if hash promtool 2>/dev/null || [[ ! -f /etc/debian_version ]]; then
    return
  fi

  need_unpacked "$unpacked" prometheus
}

# need_unpacked FOLDER PACKAGE...: puts the packages' files into FOLDER, and installs nothing.
need_unpacked() (
  [[ ! -f $1/ready ]] || return 0
  mkdir -p "$1"
  cd "$1" || return
  shift

  echo "x: unpacking $*" >&2
  apt_get_as_root update
  apt-get -qq download "$@" >&2
  for archive in *.deb; do
    dpkg-deb --extract "$archive" .
    rm "$archive"
  done
  touch ready
)

# Prints the name of the package that holds Debian's current kernel for virtual machines.
debian_kernel() {
  apt_get_as_root update
  apt-cache depends linux-image-cloud-amd64 | awk '$1 == "Depends:" { print $2; exit }'
}

# Keeps the Rust that is installed, if it is recent enough and has the given cargo subcommands.
need_rust() {
  local manifest=$root/src/engines/bridge/Cargo.toml
  local least found subcommand suits=true
  least=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$manifest")
  found=$(cargo --version 2>/dev/null | cut -d' ' -f2) || true

  printf '%s\n' "$least" "$found" | sort --version-sort --check=quiet || suits=false
  for subcommand in "$@"; do
    cargo "$subcommand" --version &>/dev/null || suits=false
  done
  [[ $suits == false ]] || return 0

  need_packages ca-certificates cargo-web rustc-web rustfmt-web rust-web-clippy

  # Debian's tools go ahead of an older rustup's, without bringing the rest of /usr/bin along.
  mkdir -p "$cache/rust"
  ln -sf /usr/bin/{cargo,cargo-clippy,cargo-fmt,clippy-driver,rustc,rustfmt} "$cache/rust"
  PATH=$cache/rust:$PATH
}

# Puts a virtual environment with the pinned Python tools first on PATH.
need_python() {
  local requirements=$root/scripts/requirements.txt
  local environment
  environment=$cache/python-$(sha256sum <"$requirements" | cut -c1-12)

  if [[ ! -f $environment/ready ]]; then
    need_packages python3-venv
    python3 -m venv --clear "$environment"
    "$environment/bin/pip" install --quiet --disable-pip-version-check -r "$requirements" >&2
    touch "$environment/ready"
  fi

  PATH=$environment/bin:$PATH
}
