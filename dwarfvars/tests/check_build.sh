#!/bin/bash
# Builds one program in one way, and runs check_program on it. Exits with 77 if a tool is missing.
#
# Usage: check_build.sh CHECK_PROGRAM COMPILER plain|dwz|separate [FLAG...]
set -euo pipefail
checker=$1 compiler=$2 packaging=$3
shift 3
programs=$(dirname "$(realpath "$0")")/programs
PATH=$PATH:${CARGO_HOME:-${HOME:-}/.cargo}/bin

need() {
    command -v "$1" >/dev/null || {
        echo "skipped: $1 is not installed"
        exit 77
    }
}

need "$compiler"
[[ $* != *-fuse-ld=lld* ]] || need ld.lld
directory=$(mktemp -d)
trap 'rm -rf "$directory"' EXIT
cd "$directory"

if [[ $compiler == rustc ]]; then
    rustc --edition 2021 --crate-type cdylib -g "$@" -o program.so "$programs/rust_main.rs"
else
    [[ $compiler == *++ ]] && sources=("$programs"/*.cpp) || sources=("$programs"/*.c)
    flags=(-g -fPIC -fno-semantic-interposition "$@")
    [[ $* != *-O[23]* ]] || flags+=(-DHAS_TAIL_CALLS)
    "$compiler" "${flags[@]}" -w -c "${sources[@]}"
    "$compiler" "${flags[@]}" -w -shared -o program.so ./*.o
fi

dwarf=program.so
case $packaging in
dwz)
    need dwz
    cp program.so sibling.so
    dwz -m shared.debug program.so sibling.so
    ;;
separate)
    dwarf=program.debug
    objcopy --only-keep-debug --compress-debug-sections program.so $dwarf
    strip program.so
    ;;
esac
"$checker" ./program.so $dwarf
