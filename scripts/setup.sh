# shellcheck shell=bash
# Shared by the scripts: installs what is missing, and configures a build folder.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${KILN_BUILD_DIR:-$root/build}
[[ $build == /* ]] || build=$PWD/$build
fetched_cuda=$build/cuda
missing=()
python=

# need_program PROGRAM PACKAGE
need_program() {
    command -v "$1" >/dev/null || missing+=("$2")
}

# need_header PACKAGE HEADER...: any one of the headers will do.
need_header() {
    local package=$1 header
    shift
    for header; do
        if printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$header" |
            "${CXX:-c++}" -x c++ -E - >/dev/null 2>&1; then
            return
        fi
    done
    missing+=("$package")
}

# need_library FILE PACKAGE
need_library() {
    [[ $("${CXX:-c++}" -print-file-name="$1") == /* ]] || missing+=("$2")
}

need_build_tools() {
    need_program "${CXX:-c++}" g++
    need_program cmake cmake
    need_program make make
    need_header libfmt-dev fmt/format.h
}

# Fails, and forgets the packages, if they cannot be installed.
try_to_install_missing() {
    ((${#missing[@]} > 0)) || return 0
    local packages=("${missing[@]}")
    missing=()
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    if ! command -v apt-get >/dev/null || ! command -v "${as_root[0]:-apt-get}" >/dev/null; then
        echo "Install these packages (Debian's names) and run this again: ${packages[*]}" >&2
        return 1
    fi
    echo "Installing with apt-get: ${packages[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2 &&
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >&2
}

install_missing() {
    try_to_install_missing || exit 1
}

# has_test_packages PYTHON: whether it has NumPy 2, safetensors, and a package that brings a recent dlpack.h.
has_test_packages() {
    "$1" -c 'import importlib.util as u, ml_dtypes, numpy, safetensors
assert int(numpy.__version__.split(".")[0]) >= 2 and (u.find_spec("tvm_ffi") or u.find_spec("torch"))' 2>/dev/null
}

# What the tests of the optional headers need. A test whose needs cannot be installed is skipped.
install_optional_packages() {
    need_header libzip-dev zip.h
    need_header nlohmann-json3-dev nlohmann/json.hpp
    need_program mpirun openmpi-bin
    need_program mpicxx libopenmpi-dev
    need_library libopenblas.so.0 libopenblas0
    need_library libfftw3.so.3 libfftw3-double3
    need_library libfftw3f.so.3 libfftw3-single3
    python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
    python3 -c 'import sysconfig; open(sysconfig.get_path("include") + "/Python.h")' 2>/dev/null || missing+=(python3-dev)
    try_to_install_missing || echo "Going on without them; the tests that need them are skipped" >&2

    python=$(command -v python3) || return 0
    has_test_packages "$python" && return
    python=$build/python/bin/python
    has_test_packages "$python" && return
    echo "Installing NumPy, safetensors, ml_dtypes, and apache-tvm-ffi for its dlpack.h, into $build/python" >&2
    python3 -m venv "$build/python" >&2 &&
        "$python" -m pip install --quiet --disable-pip-version-check --retries 1 \
            'numpy>=2' 'safetensors>=0.7' ml_dtypes apache-tvm-ffi >&2 && return
    echo "Going on without them; the tests with Python are skipped" >&2
    python=
}

run_cmake() {
    cmake -S "$root" -B "$build" --log-level=WARNING ${python:+"-DPython3_EXECUTABLE=$python"} "$@"
}

# configure CMAKE_OPTION...: CMake's own search decides whether there is a CUDA Toolkit.
configure() {
    local messages status=0
    messages=$(run_cmake "$@" 2>&1) || status=$?
    if grep -qs '^KILN_NVRTC_LIBRARY:.*NOTFOUND$' "$build/CMakeCache.txt" && [[ $status != 0 || -z ${KILN_NVRTC:-} ]]; then
        if [[ -d $fetched_cuda ]] || "$root/scripts/fetch_cuda" "$fetched_cuda"; then
            run_cmake -U 'KILN_*_INCLUDE_DIR' -DCUDAToolkit_ROOT="$fetched_cuda" "$@" >&2
            return
        fi
        ((status != 0)) || echo "Going on without NVRTC; only the host device will work" >&2
    fi
    echo "$messages" >&2
    return "$status"
}

# configure_with_conda COMPILER BUILD_TYPE PACKAGE...: the compiler is one of these packages of conda-forge.
configure_with_conda() {
    local prefix=$build/prefix
    if [[ ! -x $prefix/bin/$1 ]]; then
        if ! command -v micromamba >/dev/null; then
            echo "Install micromamba and run this again, to get these from conda-forge: ${*:3}" >&2
            return 1
        fi
        echo "Installing from conda-forge into $prefix: ${*:3}" >&2
        micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${@:3}"
    fi
    configure -DKILN_WARNINGS_AS_ERRORS=ON -DCMAKE_BUILD_TYPE="$2" -DCMAKE_CXX_COMPILER="$prefix/bin/$1" \
        -DCMAKE_PREFIX_PATH="$prefix"
}
