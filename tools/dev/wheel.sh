#!/usr/bin/env bash
# Builds the manylinux wheel into dist/. `tools/run wheel` installs what this needs, and runs it.
#
# Every library but glibc is linked statically, with its names hidden. So the command is a plain
# program in bin/, and nothing clashes in a process that loads the extension or the preloaded library.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

glibc=2.28
work=$PWD/build-wheel
toolchain=$work/toolchain
# libcrypto looks for its config under its prefix, so that must be a path which only root can make.
prefix=/opt/philomark
libraries=$work/root$prefix
licenses=$work/licenses

# keep_licenses ENVIRONMENT PACKAGE...: conda leaves them in its cache, and notes where that is.
keep_licenses() {
    local package
    for package in "${@:2}"; do
        cp -rT "$(jq -r .link.source "$1/conda-meta/$package"-[0-9]*.json)/info/licenses" \
            "$licenses/$package"
    done
}

install_toolchain() {
    micromamba create -y -q -p "$toolchain" -c conda-forge "sysroot_linux-64=$glibc" \
        gcc_impl_linux-64=13 gxx_impl_linux-64=13 cuda-version=13.0 cuda-nvcc-impl python=3.11 pip
    # As it comes, this gcc makes each program search the toolchain for libraries when it starts.
    sed -i "s|-rpath $toolchain/lib||" "$toolchain"/lib/gcc/*/*/specs
    "$toolchain/bin/python" -m pip install --quiet auditwheel build patchelf
    keep_licenses "$toolchain" cuda-cudart-static_linux-64
}

install_conda_libraries() {
    micromamba create -y -q -p "$libraries" --relocate-prefix "$prefix" -c conda-forge \
        'libopenssl-static=3' oniguruma yaml zlib zstd-static
    rm "$libraries"/lib/*.so*
    keep_licenses "$libraries" openssl oniguruma yaml zlib zstd
}

# Runs apt-get on the sources of this Debian's packages, with lists of its own.
apt_sources() {
    apt-get -qq -o "Dir::Etc::SourceList=$work/sources/list" -o Dir::Etc::SourceParts=/dev/null \
        -o "Dir::State::Lists=$work/sources/lists" -o "Dir::Cache=$work/sources/cache" "$@"
}

# build_debian_library SOURCE_PACKAGE [CMAKE_OPTION...]
build_debian_library() {
    (cd "$work/sources" && apt_sources source "$1" >/dev/null)
    local source=("$work/sources/$1"-*/)
    cmake -S "${source[0]}" -B "$work/sources/build-$1" -G Ninja -Wno-deprecated \
        -DCMAKE_BUILD_TYPE=Release -DCMAKE_POSITION_INDEPENDENT_CODE=ON \
        "-DCMAKE_INSTALL_PREFIX=$prefix" -DCMAKE_INSTALL_LIBDIR=lib "${@:2}" >/dev/null
    DESTDIR=$work/root cmake --build "$work/sources/build-$1" --target install >/dev/null
    install -m 644 -D -t "$licenses/$1" "${source[0]}"LICENSE*
}

# conda-forge has these two only as shared libraries.
build_debian_libraries() {
    mkdir -p "$work"/sources/{lists,cache}
    # shellcheck disable=SC2016 # apt expands these.
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Origin: Debian' |
        sort -u >"$work/sources/list"
    apt_sources update
    build_debian_library utf8proc
    build_debian_library libevent -DEVENT__LIBRARY_TYPE=STATIC \
        -DEVENT__DISABLE_{BENCHMARK,OPENSSL,REGRESS,SAMPLES,TESTS}=ON
}

export CC=$toolchain/bin/x86_64-conda-linux-gnu-gcc
export CUDAHOSTCXX=$toolchain/bin/x86_64-conda-linux-gnu-g++

# What was installed is kept until this file changes.
if ! cmp -s tools/dev/wheel.sh "$work/installed"; then
    rm -rf "$work"
    mkdir -p "$licenses"
    install_toolchain
    install_conda_libraries
    build_debian_libraries
    cp tools/dev/wheel.sh "$work/installed"
fi

rm -rf "$work/plain" "$work/tagged"
PHILOMARK_CUDA=ON CUDAToolkit_ROOT=$toolchain OPENSSL_ROOT_DIR=$libraries \
    PKG_CONFIG_LIBDIR=$libraries/lib/pkgconfig PKG_CONFIG_SYSROOT_DIR=$work/root \
    "$toolchain/bin/python" -m build --wheel --outdir "$work/plain" "-Cbuild-dir=$work/build" \
    "-Ccmake.define.PHILOMARK_BUNDLED_LICENSES=$licenses"

# With nothing to bundle, auditwheel checks each use of glibc and tags the wheel.
PATH=$toolchain/bin:$PATH auditwheel repair --only-plat --plat "manylinux_${glibc/./_}_x86_64" \
    --wheel-dir "$work/tagged" "$work"/plain/*.whl
"$toolchain/bin/python" -m zipfile --extract "$work"/tagged/*.whl "$work/tagged/files"
if [[ -d $work/tagged/files/philomark.libs ]] || grep -rlF "$work" "$work/tagged/files"; then
    echo "wheel.sh: a library was linked dynamically, or the wheel names a path in $work" >&2
    exit 1
fi
install -v -m 644 -D -t dist "$work"/tagged/*.whl
