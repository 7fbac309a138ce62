#!/usr/bin/env bash
# Sets up .venv and the tools, then builds or tests. It needs Python 3.10 or newer, and no root.
set -euo pipefail

usage() {
    cat <<'USAGE'
Usage: ./build.sh --board BOARD [OPTIONS]   set up, then run `sonoflow build`
       ./build.sh --test [PYTEST OPTIONS]   set up, then run the tests
       ./build.sh --test -m quick           only those with no simulator, synthesis, browser or training
       ./build.sh --setup                   only set up

After the set-up, `.venv/bin/sonoflow build --help` lists the boards and the options.
USAGE
}

find_python() {
    local name
    for name in python3.11 python3 python3.1{4,3,2,0} python; do
        if "$name" -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
            echo "$name"
            return
        fi
    done
    echo "build.sh needs Python 3.10 or newer on the PATH." >&2
    return 1
}

case "${1-}" in
    "") usage >&2 && exit 2 ;;
    -h | --help) usage && exit 0 ;;
esac

root=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
bin=$root/.venv/bin
python=$(find_python)
"$python" "$root/scripts/make_venv.py"

# The scripts are run through their Python, because a #! line cannot hold every path.
"$bin/python" "$bin/sonoflow" setup >/dev/null
case "$1" in
    --setup) echo "Ready: run .venv/bin/sonoflow, or source .venv/bin/activate." ;;
    --test) cd "$root" && exec "$bin/python" "$bin/pytest" -n 2 --dist loadfile "${@:2}" ;;
    *) exec "$bin/python" "$bin/sonoflow" build "$@" ;;
esac
