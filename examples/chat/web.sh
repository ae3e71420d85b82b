#!/usr/bin/env bash
# Checks or formats the page, with the tools that clients/typescript has installed.
#
#   web.sh lint     Checks the format and the types
#   web.sh format
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"
PATH=$PWD/../../clients/typescript/node_modules/.bin:$PATH

case $1 in
  lint)
    prettier --log-level warn --print-width 100 --check web
    tsc
    ;;
  format) prettier --log-level warn --print-width 100 --write web ;;
esac
