# shellcheck shell=bash
# Unpacks Debian's arm64 packages into folders, from the mirror that this machine uses.
# apt gets a state of its own in $cache, so dpkg learns of no foreign architecture.

# shellcheck source=/dev/null
RELEASE=$(source /etc/os-release && echo "$VERSION_CODENAME")

arm64_apt() {
    local state=${cache:?}/apt-$1 mirror
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o Acquire::Languages=none -o APT::Sandbox::User="$(id -un)" -o Dir::State="$state"
        -o Dir::State::status=/dev/null -o Dir::Cache="$state" -o Dir::Cache::pkgcache=index.bin
        -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=/dev/null)
    if [[ ! -e $state/is-updated ]]; then
        # shellcheck disable=SC2016 # apt expands it
        mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' \
            "Release: $RELEASE" 'Component: main' | sed -n 1p)
        [[ $mirror ]] || fail "apt has no source for Debian $RELEASE"
        mkdir -p "$state"/{lists,archives}/partial
        echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" \
            >"$state/sources.list"
        "${apt[@]}" update --error-on=any
        touch "$state/is-updated"
    fi
    "${apt[@]}" "${@:2}"
}

# unpack_packages FOLDER PACKAGE...: with all that they depend on. No maintainer script runs.
unpack_packages() {
    local root=$1 archives=$cache/apt-$RELEASE/archives name file link stamp
    stamp=$root/.unpacked/$(cksum <<<"${*:2}" | tr ' ' -)
    [[ ! -e $stamp ]] || return 0
    mkdir -p "$root/.unpacked"
    for name in bin lib sbin; do
        mkdir -p "$root/usr/$name"
        ln -sfn "usr/$name" "$root/$name"
    done
    arm64_apt "$RELEASE" install --download-only --no-install-recommends "${@:2}"
    for file in "$archives"/*.deb; do
        [[ ! -e $root/.unpacked/${file##*/} ]] || continue
        dpkg-deb --fsys-tarfile "$file" | tar -x -C "$root" --keep-directory-symlink \
            --no-same-owner --exclude=./usr/share/{doc,info,locale,man}
        touch "$root/.unpacked/${file##*/}"
    done
    # The linker would follow these out of the folder.
    find "$root/usr/lib" -lname '/lib/*' -o -lname '/usr/*' | while read -r link; do
        ln -sfnr "$root$(readlink "$link")" "$link"
    done
    touch "$stamp"
}

# unpack_kernel FOLDER RELEASE METAPACKAGE MODULE...: leaves vmlinuz and, numbered in the order
# given, those of the modules that are not built in.
unpack_kernel() {
    local folder=$1 package module patterns=() number=10 file
    [[ ! -e $folder/vmlinuz ]] || return 0
    package=$(arm64_apt "$2" install --simulate --no-install-recommends "$3" |
        awk '$1 == "Inst" && $2 ~ /^linux-image-[0-9]/ { print $2 }')
    rm -rf "$folder"
    mkdir -p "$folder"/{package,modules}
    (cd "$folder/package" && arm64_apt "$2" download "$package")
    for module in "${@:4}"; do
        patterns+=("*/$module.ko*")
    done
    # tar fails for each pattern that matches nothing.
    dpkg-deb --fsys-tarfile "$folder"/package/*.deb |
        tar -x -C "$folder/package" --wildcards './boot/vmlinuz-*' "${patterns[@]}" 2>/dev/null ||
        true
    for module in "${@:4}"; do
        file=$(find "$folder/package" -name "$module.ko*")
        [[ ! $file ]] || xz -dcf "$file" >"$folder/modules/$number-$module.ko"
        ((++number))
    done
    mv "$folder"/package/boot/vmlinuz-* "$folder/vmlinuz"
    rm -r "$folder/package"
}
