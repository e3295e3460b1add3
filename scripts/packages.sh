# shellcheck shell=bash
# shellcheck disable=SC2034 # the scripts that source this file use the lists
# The Debian 12 packages that memprof needs, one to a line, and the function that installs them.

BUILD_PACKAGES=(
    cmake
    gcc
    libc6-dev
    libcjson-dev
    libdw-dev
    libelf-dev
    libiberty-dev
    liblzma-dev
    libpfm4-dev
    libunwind-dev
    liburcu-dev
    libxxhash-dev
    libzstd-dev
    libzycore-dev
    libzydis-dev
    make
    pkgconf
    zlib1g-dev
)

TEST_PACKAGES=(
    bash-completion
    binutils
    chromium-driver  # brings Chromium, in which the exported page is tested
    chromium-sandbox # for users who may not make namespaces
    clang
    dpkg-dev # with file, finds the dependencies of the .deb
    dwz
    file
    g++
    gdb
    gfortran
    golang-github-google-pprof-dev # for its profile.proto
    golang-go                      # for Go's tests and go tool pprof
    libc6-dbg
    libc6-i386 # with musl-tools, for programs that the shim must let start
    libclang-rt-dev                # for workloads that are built with sanitizers
    libcmocka-dev
    libdebuginfod1
    libjemalloc2
    libmimalloc2.0
    libomp-dev
    libtcmalloc-minimal4
    linux-perf
    lld
    llvm # for llvm-dwp; its symbolizer also puts names in sanitizer reports
    man-db
    mount
    musl-tools
    pahole
    protobuf-compiler
    python3-ipykernel
    python3-jsonschema
    python3-matplotlib
    python3-nbclient
    python3-nbformat
    python3-pandas
    python3-protobuf
    python3-pytest
    python3-selenium
    python3.11-dbg # a large real program with debug information
    rustc
    sqlite3 # with xz-utils, a workload of bench/ and doc/accuracy.md
    strace
    xz-utils
)

CI_PACKAGES=(
    black
    clang-format
    clang-tidy
    eslint
    flake8
    git
    mypy
    node-js-yaml # eslint reads its settings with it
    shellcheck
)

is_debian() {
    grep -qsx 'ID=debian' /etc/os-release
}

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]
}

# Installs those of the packages that are missing. Where it cannot, it names them and lets the
# build go on, since they may be there under other names.
install_packages() {
    local package missing=() as_root=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    if ! is_debian; then
        echo "This is not Debian. Install what your system calls: ${missing[*]}" >&2
        return 0
    fi
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "There is no sudo here. As root, run: apt-get install ${missing[*]}" >&2
            return 0
        fi
        as_root=(sudo)
    fi
    echo "Installing ${missing[*]}" >&2
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive
        apt-get -qq -o DPkg::Lock::Timeout=300)
    # One unreachable source fails the update, and the install may not need that source.
    "${apt[@]}" update || true
    "${apt[@]}" install --no-install-recommends "${missing[@]}" >/dev/null
}
