# shellcheck shell=bash
# Sourced by the scripts beside it. Each step does nothing when it is already done.

cd "$(dirname "${BASH_SOURCE[0]}")/.."

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

is_installed() {
    local name=${1%:*} architecture
    if [[ $1 == *:* ]]; then architecture=${1#*:}; else architecture=$(dpkg --print-architecture); fi
    dpkg-query -W -f '${Architecture} ${Status}\n' "$name" 2>/dev/null |
        grep -E "^($architecture|all) .* ok installed" >/dev/null
}

# install_system_packages NAME...: Debian packages. NAME:ARCH is one of another architecture.
install_system_packages() {
    local missing=() package
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu, so install the equivalents yourself: $*" >&2
        return
    fi
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    for package in "${missing[@]}"; do
        if [[ $package == *:* ]]; then as_root dpkg --add-architecture "${package#*:}"; fi
    done
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}"
}

# install_environment [EXTRA]: this checkout, editable, in .venv.
install_environment() {
    local python=${PYTHON:-python3} stamp=.venv/installed${1:+-$1} wanted
    wanted=$({ pwd; cat pyproject.toml ci/constraints.txt; } | cksum)
    if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
        if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
            echo "buildtool needs Python 3.11 or newer. Set PYTHON to one." >&2
            exit 2
        fi
        "$python" -c 'import ensurepip' 2>/dev/null || install_system_packages python3-venv
        echo "Installing buildtool into .venv" >&2
        "$python" -m venv .venv
        # Most modules are never imported, so Python compiles each on its first use.
        .venv/bin/python -m pip install --quiet --no-compile \
            --constraint ci/constraints.txt --editable ".${1:+[$1]}"
        echo "$wanted" >"$stamp"
    fi
    export PATH=$PWD/.venv/bin:$PATH
    # Without bytecode, every start of buildtool would compile its modules again.
    unset PYTHONDONTWRITEBYTECODE
}
