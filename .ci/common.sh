# shellcheck shell=bash
# Sourced by the stages that run clang-tidy.
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/common.sh"

# The C++ files that a configured build hands to the compiler.
compiled_files() {
  sed -nE 's/^ *"file": "(.*\.(cpp|cxx))",?$/\1/p' "$1/compile_commands.json"
}

# Checks the files named on standard input. Arguments go to clang-tidy.
tidy() {
  xargs -P "$(nproc)" -I {} clang-tidy --quiet --config-file=.clang-tidy {} "$@" 2> >(grep -v 'warnings\? generated' >&2)
}
