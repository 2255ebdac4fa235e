#!/usr/bin/env bash
# The whole loop on the example project, in a folder that is thrown away.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

step() {
  printf '\n$ evalstore %s\n' "$*"
  evalstore "$@"
}

step init
step cases
step decide --split holdout || echo "exit status $?"
step run baseline candidate --split all
step diff baseline candidate --split holdout
step gate baseline candidate --split holdout || echo "exit status $?"
step show T-2
step report baseline candidate --split holdout --pin v1 --out report.md
step export candidate --out exported
step verify
step verify report.md exported
