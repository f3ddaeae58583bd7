# shellcheck shell=bash
# What the scripts share. It writes only to stderr and never reads stdin, which belong to the caller.

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")

# Lets checkouts in different folders share one compiler cache.
export CCACHE_BASEDIR=${CCACHE_BASEDIR-$root} CCACHE_NOHASHDIR=1

die() {
    echo "${0##*/}: $*" >&2
    exit 2
}

is_present() {
    local kind=$1 name=$2 folder
    case $kind in
        command) type -P "$name" >/dev/null ;;
        # Debian's packages serve this Python, which need not be the first on PATH.
        module) /usr/bin/python3 -c "import $name" 2>/dev/null ;;
        library) compgen -G "/usr/lib/*/$name" >/dev/null ;;
        runtime) compgen -G "$(clang++ -print-resource-dir 2>/dev/null)/lib/*/libclang_rt.$name*.a" >/dev/null ;;
        header)
            for folder in /usr/include /usr/local/include; do
                [[ -e $folder/$name ]] && return
            done
            c++ -xc++ -E - <<<"#include <$name>" &>/dev/null
            ;;
    esac
}

is_debian_12() {
    grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
}

apt_install() {
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    if ((EUID != 0)); then
        is_present command sudo || die "ask an administrator to run: apt-get install $*"
        as_root=(sudo "${as_root[@]}")
    fi
    echo "Installing $*"
    # One broken source fails the update, though the packages may be in another.
    "${as_root[@]}" apt-get update -qq || true
    "${as_root[@]}" apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=120 "$@" ||
        die "cannot install $*"
}

# Each argument is KIND:NAME:DEBIAN_PACKAGE. Installs what is missing on Debian 12, and names it elsewhere.
require() {
    local need kind name package packages=() names=''
    for need in "$@"; do
        IFS=: read -r kind name package <<<"$need"
        is_present "$kind" "$name" && continue
        packages+=("$package")
        [[ $kind != module ]] || name+=" for /usr/bin/python3"
        names+=$'\n'"  the $kind $name (on Debian 12: $package)"
    done
    ((${#packages[@]} > 0)) || return 0
    is_debian_12 || die "install these first:$names"
    apt_install "${packages[@]}" </dev/null >&2
}

require_build_tools() {
    local needs=(
        command:g++:g++
        command:cmake:cmake
        command:ninja:ninja-build
        command:git:git
        header:archive.h:libarchive-dev
        header:boost/process/v2.hpp:libboost1.81-dev
        header:CLI/CLI.hpp:libcli11-dev
        header:fmt/core.h:libfmt-dev
        header:openssl/sha.h:libssl-dev
        header:seccomp.h:libseccomp-dev
        header:sqlite3.h:libsqlite3-dev
        header:toml++/toml.h:libtomlplusplus-dev
        header:zstd.h:libzstd-dev
    )
    is_present header catch2/catch.hpp || needs+=(header:catch2/catch_all.hpp:catch2)
    # Debian ships Boost's compiled libraries apart from their headers.
    is_debian_12 && needs+=(library:libboost_json.a:libboost-json1.81-dev
        library:libboost_filesystem.a:libboost-filesystem1.81-dev)
    [[ -n ${STOCKADE_GRAMMAR_DIR-} ]] || needs+=(command:npm:npm)
    require "${needs[@]}"
}

# configure FOLDER [CMAKE_OPTION...]
configure() {
    require_build_tools
    cmake -S "$root" -B "$root/$1" -G Ninja \
        ${STOCKADE_GRAMMAR_DIR:+"-DSTOCKADE_GRAMMAR_DIR=$STOCKADE_GRAMMAR_DIR"} "${@:2}" </dev/null >&2
}

# Brings a target in build/ up to date, and is silent if it already is.
build() {
    mkdir -p "$root/build"
    {
        # Several calls may start at once, and two builds in one folder corrupt it.
        flock 9
        require_build_tools
        [[ -e $root/build/build.ninja || -e $root/build/Makefile ]] || configure build
        cmake --build "$root/build" --target "$1" </dev/null |
            sed -u '/Re-checking globbed directories/d; /^ninja: no work to do/d' >&2
    } 9>"$root/build/.lock"
}

# Brings targets in build-sanitize/ up to date. It is a clang build, so that it serves the unit tests and libFuzzer.
build_sanitized() {
    local fresh=()
    require command:clang++:clang command:ld.lld:lld runtime:fuzzer:libclang-rt-dev
    grep -qs '^CMAKE_CXX_COMPILER:.*clang' "$root/build-sanitize/CMakeCache.txt" || fresh=(--fresh)
    # Optimising instrumented C++ takes longer than running it unoptimised.
    CC=clang CXX=clang++ configure build-sanitize "${fresh[@]}" -DSTOCKADE_WERROR=ON -DSTOCKADE_SANITIZE=ON \
        -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0 -DCMAKE_C_FLAGS_DEBUG=-O1 \
        -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld
    cmake --build "$root/build-sanitize" --target "$@" </dev/null >&2
}
