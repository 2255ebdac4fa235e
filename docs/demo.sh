#!/usr/bin/env bash
# A tour of the example projects, in a folder that is thrown away.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

say() { printf '\n\n# %s\n' "$*"; }

step() {
  printf '\n$ evalstore %s\n' "$*"
  evalstore "$@"
}

say "A chatbot with a tool: a simulated customer talks to two versions of it."
step init support --example chat
cd support
step run baseline candidate
step show when-105 --run baseline
cd ..

say "A ticket router: may the new version ship? decide stops as soon as it knows."
step init triage
cd triage
step decide --split holdout || [ $? = 1 ]

say "On all the cases it scores higher, but it sends a critical ticket to the wrong team."
step run baseline candidate --split all
step diff baseline candidate --split holdout
step show T-2 --run baseline --run candidate

say "A report that anyone can check."
step report baseline candidate --split holdout --pin v1 --out report.md
step bundle v1
step verify v1.bundle report.md
