# Finding or installing what the checks need. Each `need_` function puts its tool on PATH, or else
# ends the calling check as not run.

cache=${GMP_CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/gmp-ci}
mkdir -p "$cache"

NOT_RUN=77

cannot_run() {
    echo "NOT RUN: $1" >&2
    exit "$NOT_RUN"
}

# locked NAME COMMAND...: keeps a check and the background from installing the same thing at once.
locked() {
    flock "$cache/$1.lock" "${@:2}"
}

# need_debian FILE PACKAGE: FILE is a command, or a path, that PACKAGE supplies.
need_debian() {
    if ! command -v "$1" >/dev/null && [[ ! -e $1 ]]; then
        local apt=(env DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes)
        ((EUID == 0)) || apt=(sudo --non-interactive "${apt[@]}")
        local install=(locked apt "${apt[@]}" install --no-install-recommends "$2")
        "${install[@]}" || { locked apt "${apt[@]}" update && "${install[@]}"; } ||
            cannot_run "$1 is missing, and apt-get could not install $2"
    fi
}

# need_conda NAME PACKAGE...: the packages go in a directory of that name in the cache.
need_conda() {
    local prefix=$cache/$1 packages=${*:2}
    (
        flock 9
        # The list is written last, so an install that was cut short is made again.
        [[ $(cat "$prefix/packages" 2>/dev/null) == "$packages" ]] || {
            rm -rf "$prefix" &&
                micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "${@:2}" &&
                echo "$packages" >"$prefix/packages"
        }
    ) 9>"$prefix.lock" || cannot_run "micromamba could not install $packages"
    PATH=$prefix/bin:$PATH
}

# from_rustup TOOLCHAIN: selects it, and fails if it cannot be had.
from_rustup() {
    {
        rustup run "$1" cargo --version ||
            locked rustup timeout 300 rustup toolchain install "$1" --profile minimal --no-self-update
    } >/dev/null 2>&1 && PATH=$(dirname "$(rustup which --toolchain "$1" cargo)"):$PATH
}

need_actionlint() {
    command -v actionlint >/dev/null || need_conda actionlint actionlint
}

# Debian's package is only unpacked, since installing it would start a server.
need_promtool() {
    local prefix=$cache/promtool package=prometheus
    PATH=$PATH:$prefix/usr/bin
    (
        flock 9
        command -v promtool >/dev/null && exit
        # This fetches the lists of packages, if they are missing.
        apt-cache show $package >/dev/null 2>&1 || locked apt apt-get --quiet update || exit
        # Later releases have it in a package of its own.
        ! apt-cache show promtool 2>/dev/null | grep -q '^Package:' || package=promtool
        mkdir -p "$prefix" && cd "$prefix" && apt-get --quiet download $package &&
            dpkg-deb --extract "$package"_*.deb . && rm "$package"_*.deb
    ) 9>"$prefix.lock" || cannot_run "apt-get could not supply promtool"
}

need_cross_rust() {
    need_conda rust-cross {rust,rust-std-aarch64-{unknown-linux-gnu,apple-darwin}}=1.94.0 \
        rust-std-{x86_64-pc-windows-msvc,wasm32-unknown-unknown}=1.94.0
}
