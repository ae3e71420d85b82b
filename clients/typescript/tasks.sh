#!/usr/bin/env bash
# Runs npm for the TypeScript library. Several processes may call it at once.
#
#   tasks.sh build     Compiles src into dist, unless that is up to date
#   tasks.sh install   Installs the packages that the others need
#   tasks.sh lint      Checks the format, the lint and the types
#   tasks.sh format
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

exec 9<.
flock 9

install() {
  [[ node_modules/.package-lock.json -nt package-lock.json ]] ||
    npm ci --include=dev --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error >&2
}

case ${1:-} in
  build)
    install
    if [[ ! -f dist/index.js || -n $(find src tsconfig.json -newer dist/index.js) ]]; then
      npm run --silent build >&2
    fi
    ;;
  install) install ;;
  lint | format)
    install
    npm run --silent "$1"
    ;;
  *)
    echo "Usage: tasks.sh build|install|lint|format" >&2
    exit 2
    ;;
esac
