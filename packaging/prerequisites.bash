# What building, testing and measuring covey need, and how ./dev installs it.
# It is sourced from the project's root.

venv=$PWD/build/venv
torch_venv=$PWD/build/torch
onnxruntime=$PWD/build/onnxruntime
arrow=$PWD/build/arrow

program_libraries=(
  libcaf-dev libcapnp-dev libxtensor-dev libxsimd-dev libdnnl-dev libonnx-dev libprotobuf-dev
  libfmt-dev libssl-dev zlib1g-dev libcli11-dev libtomlplusplus-dev nlohmann-json3-dev
  libboost-dev libjpeg62-turbo-dev libpng-dev libexif-dev libzip-dev libcsv-dev
  prometheus-cpp-dev libjs-chart.js libutf8proc-dev rapidjson-dev libexpat1-dev libsodium-dev
)
build_packages=(g++ binutils cmake ninja-build pkgconf capnproto "${program_libraries[@]}")
program_packages=("${build_packages[@]}" dataset-fashion-mnist)
arm64_tools=(g++-aarch64-linux-gnu qemu-user)
# CMake looks for these when BUILD_TESTING is on.
test_libraries=(libboost-test-dev librapidcheck-dev libbenchmark-dev)
# libwrap0 is for sshd.
test_tools=(
  ffmpeg qemu-user iproute2 util-linux bsdutils openssl openssh-client libwrap0 chromium curl
  slurm-wlm-basic-plugins
)
fuzz_tools=(clang-22 libclang-rt-22-dev libstb-dev)
# Version 22 of clang-tidy skips the libraries' headers, which makes it far faster than Debian's
# default one. It cannot read GCC's omp.h.
lint_tools=(clang-format clang-tidy-22 libomp-22-dev libstb-dev shellcheck)
bench_packages=(iproute2 iperf3 jargon-text time)
python_tools=(python3-venv ca-certificates)
module_packages=(python3-dev "${python_tools[@]}")

array_wheels=(numpy==2.4.6 onnx==1.24.0 onnxruntime==1.32.0 pillow==13.0.0)
table_wheels=(openpyxl==3.1.5 pandas==3.1.2 pyarrow==25.0.1 scikit-learn==1.9.1)
test_wheels=(
  "${array_wheels[@]}" 'tritonclient[http]==2.75.0' playwright==1.66.1 tensorboard==2.22.0
  pytest==9.2.0 openai==3.76.1 "${table_wheels[@]}"
)
bench_wheels=("${array_wheels[@]}" "${table_wheels[@]}" matplotlib==3.11.2 openai==3.76.1)
# mypy reads the types of what the scripts import.
lint_wheels=("${test_wheels[@]}" "${bench_wheels[@]}" mypy==2.5.0 ruff==0.17.8)
module_wheels=(nanobind==3.1.0)
wheel_wheels=(scikit-build-core==1.2.1 auditwheel==6.8.2 patchelf==0.19.3.0 wheel==0.48.0)
# PyTorch takes gigabytes, so only the benchmarks that need it install it. The Python package's tests
# have it in an environment of their own.
model_wheels=(torch==2.16.0 torchvision==0.29.2 timm==1.0.32 safetensors==0.8.0)
torch_wheels=("${model_wheels[@]}" onnxscript==0.7.2 keras==3.15.1)
script_wheels=(
  "${model_wheels[@]}" transformers==5.23.0 peft==0.21.2 accelerate==1.15.0 lightning==2.6.6
  numpy==2.4.6 tensorboard==2.22.0 pytest==9.2.0 nanobind-backend==1.0.0
  onnxruntime-genai==0.18.0 onnx==1.24.0 onnx-ir==1.2.0 onnxruntime==1.32.0 opacus==1.6.0
)
torch_suites=(
  step splits pipeline placement footprint fidelity engine finetune text overlap
  peers resnet launch secagg
)
# These run scripts as workers, in build/torch.
script_suites=(agreement overhead peers quality rivals generation tokens llama secagg outliers)

say() { echo "dev: $*" >&2; }

fail() {
  say "$@"
  exit 2
}

# A compiler, or clang-tidy, takes up to 1.5 GB for a file that includes CAF.
job_count() {
  local cores fit
  cores=$(nproc)
  fit=$(awk '/^MemAvailable:/ { print int($2 / 1500000) }' /proc/meminfo)
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((fit < 1 ? 1 : fit < cores ? fit : cores))}"
}

# Prints those of the given Debian packages that are not installed.
missing() {
  local package
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status} ' "$package" 2>/dev/null) =~ \
      (^| )installed ]] || echo "$package"
  done
}

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "this is not Debian; assuming that you have the equivalents of: $*"
    return
  fi
  local wanted apt=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300)
  mapfile -t wanted < <(missing "$@")
  ((${#wanted[@]} > 0)) || return 0
  if ((EUID == 0)); then
    say "installing with apt-get: ${wanted[*]}"
  else
    command -v sudo >/dev/null || fail "there is no sudo; as root, apt-get install ${wanted[*]}"
    say "installing with sudo apt-get: ${wanted[*]}"
    apt=(sudo "${apt[@]}")
  fi
  # Stale lists name files that are gone. One broken source need not stop the installation.
  "${apt[@]}" update -qq >&2 || say "could not refresh every package list"
  "${apt[@]}" install --yes --no-install-recommends "${wanted[@]}" >&2
}

# Takes pip's arguments. Debian's interpreter is named because the pins are known to suit it.
install_wheels() {
  [[ -x $venv/bin/pip ]] || /usr/bin/python3 -m venv "$venv"
  local pip=("$venv/bin/python" -m pip install --quiet --disable-pip-version-check)
  # With no index, pip succeeds at once if there is nothing to fetch.
  "${pip[@]}" --no-index "$@" &>/dev/null && return
  say "installing into build/${venv##*/}: $*"
  "${pip[@]}" "$@" >&2
}

install_module_tools() {
  install_packages "${module_packages[@]}"
  install_wheels "${module_wheels[@]}"
}

install_torch() { venv=$torch_venv install_wheels "${script_wheels[@]}"; }

# Prints a version that packaging/runtimes.py pins.
pinned() { sed -n "s/^$1 = \"\(.*\)\"$/\1/p" packaging/runtimes.py; }

install_arrow() {
  local version
  version=$(pinned ARROW)
  [[ -f $arrow/version-$version ]] && return
  say "installing into build/arrow: Apache Arrow $version"
  install_packages "${python_tools[@]}"
  install_wheels pip
  rm -rf "$arrow" "$arrow.partial"
  "$venv/bin/python" packaging/runtimes.py arrow "$arrow.partial"
  touch "$arrow.partial/version-$version"
  mv "$arrow.partial" "$arrow"
}

# The library is the makers' build, as in the packages. Their wheel has no headers, so these are
# conda-forge's, whose C interface every later library still offers. Every build that needs it
# needs Arrow too.
install_onnxruntime() {
  local version package='onnxruntime-cpp * *cpu' tool
  install_arrow
  version=$(pinned ONNXRUNTIME)+genai-$(pinned GENAI)
  [[ -f $onnxruntime/version-$version ]] && return
  say "installing into build/onnxruntime: ONNX Runtime $version, and headers from conda-forge"
  install_packages "${python_tools[@]}"
  install_wheels pip
  # An installation that is interrupted must not pass for a whole one.
  local draft=$onnxruntime.partial
  rm -rf "$draft"
  if tool=$(type -P micromamba || type -P conda); then
    "$tool" create --yes --quiet --prefix "$draft/conda" --no-deps --override-channels \
      --channel conda-forge "$package" >&2
  else
    install_wheels py-rattler==0.30.0
    "$venv/bin/python" - "$package" "$draft/conda" <<'PYTHON'
import asyncio
import sys

import rattler


async def install(package, prefix):
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [package], virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False)


asyncio.run(install(*sys.argv[1:]))
PYTHON
  fi
  mkdir "$draft/include"
  cp -RL "$draft/conda/include/onnxruntime" "$draft/include"
  "$venv/bin/python" packaging/runtimes.py onnxruntime "$draft"
  touch "$draft/version-$version"
  rm -rf "$draft/conda" "$onnxruntime"
  mv "$draft" "$onnxruntime"
}

# pip must not ask for a password, so the packages are only named.
prepare_for_pip() {
  local needed=("${build_packages[@]}" "${module_packages[@]}") wanted
  if command -v dpkg-query >/dev/null; then
    mapfile -t wanted < <(missing "${needed[@]}")
    ((${#wanted[@]} == 0)) || fail "to build covey, first run:" $'\n\n   ' \
      "sudo apt-get install --no-install-recommends ${wanted[*]}" $'\n'
  else
    install_packages "${needed[@]}"
  fi
  # These would show pip's own build environment to the one in build/venv.
  unset PYTHONPATH PYTHONNOUSERSITE
  install_onnxruntime
}

# unpack PACKAGE PROGRAM: for a package whose installation would start a server.
unpack() {
  local folder=$PWD/build/unpacked
  [[ -x $2 || -x $folder$2 ]] && return
  command -v apt-get >/dev/null || return 0
  say "unpacking $1 into build/unpacked"
  mkdir -p "$folder"
  ((EUID != 0)) || apt-get update -qq >&2 || say "could not refresh every package list"
  (cd "$folder" && apt-get download -qq "$1" >&2 && dpkg-deb --extract "$1"_*.deb . && rm ./*.deb)
}
