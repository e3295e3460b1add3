# shellcheck shell=bash
# shellcheck disable=SC2034 # the scripts that source this file use the lists
# The packages that memprof needs, and the function that installs them.
#
# An entry is a package's name for apt, and then for dnf if that differs; - means that there is none.
# Of names that a | joins, the first that the system offers is taken.

# shellcheck source=scripts/libraries.sh
source "$(dirname "${BASH_SOURCE[0]}")/libraries.sh"

BUILD_PACKAGES=(
    cmake
    gcc
    'libc6-dev      glibc-devel'
    'libcapstone-dev capstone-devel'
    'libcjson-dev   cjson-devel'
    'libdw-dev      elfutils-devel'
    'libelf-dev     elfutils-libelf-devel'
    'libiberty-dev  binutils-devel'
    'libipt-dev     libipt-devel' # optional, and only offered on x86
    'liblzma-dev    xz-devel'
    'libpfm4-dev    libpfm-devel'
    'libtraceevent-dev libtraceevent-devel'
    'libunwind-dev  libunwind-devel'
    'liburcu-dev    userspace-rcu-devel'
    'libxxhash-dev  xxhash-devel'
    'libzstd-dev    libzstd-devel'
    'libzycore-dev  zycore-c-devel'
    'libzydis-dev   zydis-devel'
    make
    'mawk|gawk      gawk'
    'pkgconf|pkg-config pkgconf-pkg-config'
    'zlib1g-dev     zlib-ng-compat-devel|zlib-devel'
)

TEST_PACKAGES=(
    bash-completion
    binutils
    binutils-gold # for dwp
    'chromium-driver chromedriver' # brings Chromium, in which the exported page is tested
    'chromium-sandbox -'           # for users who may not make namespaces
    clang
    'dpkg-dev -' # with file, finds the dependencies of the .deb
    dwz
    file
    'firefox-esr firefox' # the page's other browser
    'g++ gcc-c++'
    'g++-aarch64-linux-gnu -' # with qemu-user, for the tests of arm64's code
    gdb
    'gfortran gcc-gfortran'
    'golang-github-google-pprof-dev -' # for its profile.proto
    'golang-go golang'            # for Go's tests and go tool pprof
    'libc6-dbg -'
    'libc6-i386 glibc.i686'       # with musl-tools, for programs that the shim must let start
    'libclang-rt-dev compiler-rt' # for workloads that are built with sanitizers
    'libcmocka-dev libcmocka-devel'
    'libdebuginfod1t64|libdebuginfod1 elfutils-debuginfod-client'
    'libjemalloc2 jemalloc'
    'libmimalloc3|libmimalloc2.0 mimalloc'
    'libomp-dev libomp-devel'
    'libtcmalloc-minimal4t64|libtcmalloc-minimal4 gperftools-libs'
    "linux-perf|linux-tools-$(uname -r) perf"
    lld
    llvm # for llvm-dwp; its symbolizer also puts names in sanitizer reports
    man-db
    'mount util-linux'
    'musl-tools musl-gcc'
    'pahole|dwarves dwarves'
    protobuf-compiler
    'python3-dbg -' # a large real program with debug information
    python3-ipykernel
    python3-jsonschema
    python3-matplotlib
    python3-nbclient
    python3-nbformat
    python3-pandas
    python3-protobuf
    python3-pytest
    python3-selenium
    qemu-user
    'rustc rust'
    'sqlite3 sqlite' # with xz-utils, a workload of bench/ and doc/accuracy.md
    strace
    'xz-utils xz'
    '- libasan' # these come with gcc under apt
    '- libtsan'
    '- libubsan'
    '- glibc-static'
    '- libstdc++-static'
)

CI_PACKAGES=(
    black
    clang-format
    clang-tidy
    eslint
    flake8
    git
    mypy
    ninja-build
    node-js-yaml # eslint reads its settings with it
    shellcheck
)

# With what they provide, as Debian 12's binutils does binutils-gold.
apt_installed() {
    dpkg-query --show --showformat='${db:Status-Status} ${Architecture} ${Package},${Provides}\n' |
        sed -En "s/^installed (all|$(dpkg --print-architecture)) //p" | tr -d ' ' | tr ',(' '\n'
}

# A name that is none would be taken for a pattern, so the answer must repeat it.
apt_offers() {
    LC_ALL=C apt-cache policy "$1" 2>/dev/null | grep -xF -A 2 -- "$1:" | grep -q 'Candidate: [0-9]'
}

apt_knows_its_sources() {
    [[ $(apt-get indextargets 'Identifier: Packages') ]]
}

# One unreachable source fails the update, and the install may not need that source.
apt_update() {
    as_root apt-get -qq -o DPkg::Lock::Timeout=300 update || true
}

apt_install() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
        install --no-install-recommends --no-remove "$@"
}

dnf_installed() {
    rpm --query --all --queryformat '%{NAME}\n%{NAME}.%{ARCH}\n'
}

dnf_offers() {
    [[ $(dnf -qy repoquery "$1" 2>/dev/null) ]]
}

# dnf fetches its lists when it needs them.
dnf_knows_its_sources() {
    true
}

dnf_update() {
    true
}

dnf_install() {
    as_root dnf -qy --setopt=install_weak_deps=False install "$@"
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Either may be installed on the other's system, but there it manages no C library.
package_manager() {
    if dpkg-query --show libc6 &>/dev/null; then
        echo apt
    elif command -v dnf >/dev/null && rpm --query glibc &>/dev/null; then
        echo dnf
    fi
}

# first_that CHECK 'NAME|NAME...' prints the first name that passes the check.
first_that() {
    local name
    for name in ${2//|/ }; do
        "$1" "$name" && echo "$name" && return
    done
    return 1
}

# Installs those of the entries that are missing. Where it cannot, it names them and lets the build
# go on: they may be there under other names, and CMake and the tests say what they lack.
install_packages() {
    local manager installed entry for_apt for_dnf names missing=() offered=() lacking=()
    manager=$(package_manager)
    if [[ ! $manager ]]; then
        echo "This system has neither apt nor dnf. doc/dependencies.md lists what to install." >&2
        return 0
    fi
    installed=$("${manager}_installed")
    for entry in "$@"; do
        read -r for_apt for_dnf <<<"$entry"
        [[ $manager == apt ]] && names=$for_apt || names=${for_dnf:-$for_apt}
        [[ $names == - ]] || grep -qxF -- "${names//|/$'\n'}" <<<"$installed" || missing+=("$names")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)) && ! command -v sudo >/dev/null; then
        echo "There is no sudo here. As root, have $manager install: ${missing[*]//|/ or }" >&2
        return 0
    fi

    # What the system does not offer is no reason to ask for a password at every run.
    if ! "${manager}_knows_its_sources" || first_that "${manager}_offers" "${missing[*]}" >/dev/null; then
        "${manager}_update"
    fi
    for names in "${missing[@]}"; do
        entry=$(first_that "${manager}_offers" "$names") && offered+=("$entry") || lacking+=("${names%%|*}")
    done
    ((${#lacking[@]} == 0)) || echo "This system does not offer: ${lacking[*]}" >&2
    ((${#offered[@]})) || return 0
    echo "Installing ${offered[*]}" >&2
    "${manager}_install" "${offered[@]}" >/dev/null
}

# Ubuntu 22.04 and Debian 11 have no Zydis 4, so it is built in the build directory, where CMake
# looks. Nothing is installed.
provide_zydis() {
    local prefix
    prefix=$(realpath -m "$1/libraries")
    [[ $(package_manager) == apt && ! -e $prefix/lib/libZydis.a ]] || return 0
    ! "${CC:-cc}" -E -dM -include Zydis/Zydis.h - </dev/null 2>/dev/null |
        grep 'define ZYDIS_VERSION .*0x000[4-9]' >/dev/null || return 0
    echo "This system has no Zydis 4. Building it in $prefix, from a later release's source" >&2
    build_libraries "$prefix" zycore-c zydis
}
