# shellcheck shell=bash
# The set-up that the scripts share. Source it; it moves to the project's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
readonly DEPS=$PWD/build/deps

readonly BUILD_PACKAGES=(
  ccache cmake g++ ninja-build pkg-config
  libcli11-dev libdeflate-dev libfmt-dev libgrpc++-dev libhwy-dev libjpeg-dev
  libonnx-dev libopenjp2-7-dev libopenslide-dev libpng-dev libprotobuf-dev libpugixml-dev libspdlog-dev
  libssl-dev libtbb-dev libtiff-dev nlohmann-json3-dev prometheus-cpp-dev protobuf-compiler
  protobuf-compiler-grpc
)
readonly TEST_PACKAGES=(libgmock-dev libgtest-dev openssl)

say() { printf '== %s\n' "$*" >&2; }

fail() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

apt_get() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  "${apt[@]}" "$@"
}

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian or Ubuntu, so install the equivalents of these yourself: $*"
    return
  fi
  local missing=() package
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status} ' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || command -v sudo >/dev/null ||
    fail "install these packages as root, then try again: ${missing[*]}"
  say "Installing with apt: ${missing[*]}"
  # One unreachable source should not stop us; if it matters, the next line fails.
  apt_get update || true
  apt_get install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# unpack_packages FOLDER PACKAGE... puts programs on the PATH without installing them, which would
# start their services.
unpack_packages() {
  local folder=$DEPS/$1 missing archive
  shift
  if [[ ! -e $folder/complete ]] && command -v dpkg-query >/dev/null; then
    say "Unpacking into $folder: $*"
    mkdir -p "$folder"
    apt_get update || true
    missing=$(apt-get install --simulate --no-install-recommends "$@" | awk '$1 == "Inst" { print $2 }')
    (cd "$folder" && xargs -r apt-get -qq -o APT::Sandbox::User="$(id -un)" download <<<"$missing")
    for archive in "$folder"/*.deb; do
      [[ ! -e $archive ]] || dpkg-deb --extract "$archive" "$folder"
    done
    touch "$folder/complete"
  fi
  PATH=$PATH:/usr/sbin:$folder/usr/bin:$folder/usr/sbin
  export LD_LIBRARY_PATH=$folder/usr/lib/$HOSTTYPE-linux-gnu${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

# Makes the Python environment build/deps/python, if need be.
need_python() {
  [[ -x $DEPS/python/bin/pip ]] && return
  install_packages ca-certificates python3-venv
  /usr/bin/python3 -m venv "$DEPS/python"
}

install_python_packages() {
  local requirements=$1 installed
  installed=$DEPS/python/${requirements//\//_}
  cmp -s "$requirements" "$installed" && return
  need_python
  say "Installing with pip, into build/deps/python: $(grep -v '^#' "$requirements" | xargs)"
  "$DEPS/python/bin/pip" install -q --disable-pip-version-check -r "$requirements"
  cp "$requirements" "$installed"
}

# install_wheels FOLDER WHEEL... unpacks them into build/deps/FOLDER, without what they depend on.
install_wheels() {
  local folder=$1
  shift
  [[ -e $DEPS/$folder/complete ]] && return
  need_python
  say "Installing with pip, into build/deps/$folder: $*"
  "$DEPS/python/bin/pip" install -q --disable-pip-version-check --no-deps --upgrade \
    --target "$DEPS/$folder" "$@"
  touch "$DEPS/$folder/complete"
}

# Prints the path of a CUDA 13 compiler, or nothing.
find_nvcc() {
  local nvcc
  for nvcc in "${CUDACXX:-}" "$(command -v nvcc)" "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc" \
    "$DEPS/cuda/nvidia/cu13/bin/nvcc"; do
    if [[ -x $nvcc && $("$nvcc" --version) == *"release 13."* ]]; then
      realpath "$nvcc"
      return
    fi
  done
}

# For a machine that has to compile the kernels, and has no CUDA Toolkit.
install_nvcc() {
  install_wheels cuda nvidia-cuda-nvcc==13.0.88 nvidia-cuda-crt==13.0.88 nvidia-nvvm==13.0.88 \
    nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85 nvidia-nvtx==13.0.85
  # Links that a toolkit has, and that CMake looks for.
  ln -sfn lib "$DEPS/cuda/nvidia/cu13/lib64"
  ln -sf libcudart.so.13 "$DEPS/cuda/nvidia/cu13/lib/libcudart.so"
}

# Prints the architectures of this machine's GPUs as CMake lists them, or nothing.
present_gpus() {
  { nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null || true; } |
    awk -F. '/^[0-9]+\.[0-9]$/ && $1 * 10 + $2 >= 75 { print $1 $2 "-real" }' | sort -u | paste -sd ';'
}

# compile FOLDER [OPTION...]
compile() {
  # With paths relative to the project, other checkouts share the compiler's cache.
  CCACHE_BASEDIR=$PWD cmake --build "$@" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
}

# build PRESET NVCC [CMAKE_OPTION...]. With an empty NVCC, the build has no GPU back end.
build() {
  local preset=$1 nvcc=$2 cuda=(-DCYTOMILL_CUDA=OFF)
  shift 2
  install_packages "${BUILD_PACKAGES[@]}"
  if [[ -n $nvcc ]]; then
    cuda=(-DCYTOMILL_CUDA=ON "-DCMAKE_CUDA_COMPILER=$nvcc")
  fi
  say "Building into build/bin"
  cmake --preset "$preset" --log-level=WARNING --no-warn-unused-cli "${cuda[@]}" "$@" >/dev/null
  compile build
}

# pack_bundle FOLDER ARCHIVE adds the tests' sources to FOLDER/cytomill, and packs that.
pack_bundle() {
  cp -r --parents bench docs network/models pyproject.toml tests/{requirements.txt,run,sanitize,service} "$1/cytomill"
  # Several programs hold the same kernels. With a window this long, xz stores them once.
  tar -C "$1" --sort=name --exclude __pycache__ --exclude docs/pictures --owner 0 --group 0 -c cytomill |
    xz --threads=1 --x86 --lzma2=preset=6,dict=128MiB >"$2"
  say "Wrote $2 ($(($(stat -c %s "$2") / 1000000)) MB). Unpack it, and run cytomill/tests/run cytomill/bin"
}

# build_sanitized asan|tsan TARGET...
build_sanitized() {
  local preset=$1
  shift
  install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}" clang-19 libclang-rt-19-dev lld-19 llvm-19
  export UBSAN_OPTIONS=print_stacktrace=1 TSAN_OPTIONS=halt_on_error=1
  say "Building into build/$preset/bin"
  cmake --preset "$preset" --log-level=WARNING --no-warn-unused-cli >/dev/null
  compile "build/$preset" --target "$@"
}
