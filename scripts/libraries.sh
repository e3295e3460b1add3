# shellcheck shell=bash
# Builds libraries from their source packages, for systems that lack them and for the tarball.
#
# The sources come from the mirror that apt is set up with, and apt checks their signatures. That
# takes no root, and leaves the system's own lists as they are.

# Runs apt-get with the lists in the folder $1.
private_apt() {
    apt-get -qq -o Dir::Etc::SourceList="$1/sources.list" -o Dir::Etc::SourceParts=- \
        -o Dir::State::Lists="$1/lists" -o Dir::Cache="$1" "${@:2}"
}

# Fetches the lists of source packages into the folder $1.
list_sources() {
    local vendor releases components release mirror
    while read -r vendor releases components; do
        # shellcheck disable=SC2016 # apt expands it
        mirror=$(apt-get indextargets --format '$(REPO_URI)' "Label: $vendor" | sed -n 1p)
        [[ $mirror ]] || continue
        mkdir -p "$1/lists/partial"
        for release in ${releases//,/ }; do
            echo "deb-src [signed-by=/usr/share/keyrings/${vendor,}-archive-keyring.gpg]" \
                "$mirror $release $components"
        done >"$1/sources.list"
        private_apt "$1" update
        return
    done <<'END'
Debian trixie,bookworm main
Ubuntu noble main universe
END
    echo "apt knows no mirror of Debian or Ubuntu. Run apt-get update." >&2
    return 1
}

# Unpacks the upstream source of package $2 in $1/$2, from the first release that has it.
unpack_source() {
    local lists=$1/apt release
    [[ -d $lists ]] || list_sources "$lists"
    rm -rf "${1:?}/$2" "$1/$2"_*
    while read -r _ _ _ release _; do
        (cd "$1" && private_apt "$lists" source --tar-only "$2/$release") || continue
        mkdir "$1/$2"
        tar -xf "$1/$2"_*.orig.tar.*z* -C "$1/$2" --strip-components=1 --no-same-owner
        return
    done <"$lists/sources.list"
    return 1
}

build_with_cmake() {
    cmake -S . -B out -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$1" -DCMAKE_PREFIX_PATH="$1" \
        -DCMAKE_INSTALL_LIBDIR=lib -DBUILD_SHARED_LIBS=OFF -DCMAKE_POSITION_INDEPENDENT_CODE=ON \
        -DCMAKE_POLICY_VERSION_MINIMUM=3.5 "${@:2}"
    cmake --build out --parallel "$(nproc)"
    cmake --install out
}

# Builds package $2, whose source is the current folder, into the prefix $1.
build_source() {
    mkdir -p "$1"/{include,lib}
    case $2 in
    cjson)
        build_with_cmake "$1" -DENABLE_CJSON_TEST=OFF -DENABLE_CUSTOM_COMPILER_FLAGS=OFF
        ;;
    intel-processor-trace | zycore-c)
        build_with_cmake "$1"
        ;;
    libiberty)
        cd libiberty || return
        CFLAGS='-O2 -fPIC' ./configure
        make -j"$(nproc)"
        cp libiberty.a "$1/lib"
        cp ../include/{ansidecl,demangle,libiberty}.h "$1/include"
        ;;
    libpfm4)
        make -j"$(nproc)" -C lib install PREFIX="$1" CONFIG_PFMLIB_SHARED=n DBG= OPTIM='-O2 -fPIC'
        make -C include install PREFIX="$1"
        ;;
    libtraceevent)
        # Its target for installing the library also writes to /etc/ld.so.conf.d.
        make libs install_headers install_pkgconfig CFLAGS=-O2 prefix="$1" libdir_relative=lib \
            pkgconfig_dir="$1/lib/pkgconfig"
        cp -P lib/libtraceevent.so* "$1/lib"
        ;;
    zydis)
        # It finds the installed Zycore, but not its headers.
        CPATH=$1/include build_with_cmake "$1" -DZYAN_SYSTEM_ZYCORE=ON \
            -DZYDIS_BUILD_{DOXYGEN,EXAMPLES,TESTS,TOOLS}=OFF
        ;;
    esac
}

# build_libraries PREFIX PACKAGE... builds those that the prefix lacks, and keeps their sources in
# PREFIX/src. It relies on set -e.
build_libraries() {
    local prefix=$1 package log
    for package in "${@:2}"; do
        [[ ! -e $prefix/src/$package.done ]] || continue
        log=$prefix/src/$package.log
        mkdir -p "$prefix/src"
        (
            trap '(($? == 0)) || { tail -n 20 "$log"; echo "Cannot build $package; see $log"; } >&3' EXIT
            unpack_source "$prefix/src" "$package"
            cd "$prefix/src/$package" || exit
            build_source "$prefix" "$package"
        ) 3>&2 >"$log" 2>&1
        touch "$prefix/src/$package.done"
    done
}
