#!/usr/bin/env bash
# Installs what is missing for some of: build, test, lint, bench, package, sanitize, cluster. It says what first.
#
#   share/setup.sh BUILD_FOLDER NEED...
#
# With root or sudo on Debian or Ubuntu it uses apt. Otherwise, or with BACKSOLVE_SETUP=conda, it takes everything
# from conda-forge into BUILD_FOLDER/conda. BACKSOLVE_SETUP=none installs nothing. It leaves
# BUILD_FOLDER/environment.sh, which puts a shell in reach of what it found.
set -euo pipefail

folder=$1
shift
needs=("$@")
root=$(dirname "$(dirname "$(realpath "$0")")")
mkdir -p "$folder"

# shellcheck disable=SC2034 # read by name in packages()
declare -A from_apt=(
  [build]="g++ cmake ninja-build ccache libcli11-dev libeigen3-dev libfmt-dev nlohmann-json3-dev
    libopenblas-openmp-dev libfftw3-dev libhdf5-dev libaec-dev zlib1g-dev libmatio-dev libtiff-dev libpng-dev
    libsndfile1-dev libpugixml-dev libcairo2-dev libnlopt-dev libturbojpeg0-dev libexif-dev liblzf-dev
    hdf5-filter-plugin-blosc-serial fonts-dejavu-core"
  [test]="catch2 python3-pytest python3-numpy python3-scipy python3-h5py python3-netcdf4 python3-xarray
    python3-tifffile python3-pil python3-sklearn python3-tables locales"
  [lint]="clang-format-19 clang-tidy-19 libomp-19-dev shellcheck groff-base python3-venv"
  [bench]="python3-venv time"
  [package]="dpkg-dev file"
  [sanitize]="clang-19 libclang-rt-19-dev libomp-19-dev llvm-19"
  [cluster]="slurmctld slurmd slurm-client munge mpich libmpich-dev lmod zsh"
)
# shellcheck disable=SC2034
declare -A from_conda=(
  [build]="cxx-compiler cmake ninja ccache cli11 eigen fmt nlohmann_json openblas=*=*openmp* fftw hdf5=*=nompi* libmatio
    libtiff libpng libsndfile pugixml cairo nlopt libjpeg-turbo libexif liblzf libiconv zlib fonts-conda-forge"
  [test]="catch2 python pytest numpy scipy h5py netcdf4 xarray tifffile pillow scikit-learn pytables"
  [lint]="clang-format-19 clang-tools=19 shellcheck groff python"
  [bench]="python"
  [package]="cmake"
  [sanitize]="clangxx=19 compiler-rt=19 llvm-openmp llvm-tools=19"
  [cluster]="mpich"
)

say() { echo "setup: $*" >&2; }

# The packages for all the needs, a line each, from the table of this name.
packages() {
  local -n table=$1
  for need in "${needs[@]}"; do tr -s ' \n' '\n' <<<"${table[$need]}"; done | sort -u
}

missing_from_apt() {
  packages from_apt | while read -r package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || echo "$package"
  done
}

can_be_root() {
  [[ $EUID == 0 ]] || sudo -n true 2>/dev/null ||
    { [[ -t 0 ]] && command -v sudo >/dev/null && id -nG | grep -qwE 'sudo|admin'; }
}

set_up_with_apt() {
  local missing as_root=()
  mapfile -t missing < <(missing_from_apt)
  if ((${#missing[@]} > 0)); then
    say "installing with apt: ${missing[*]}"
    [[ $EUID == 0 ]] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
  fi
  echo 'export PYTHON=/usr/bin/python3' >"$folder/environment.sh"
}

set_up_with_conda() {
  local prefix=$folder/conda missing installer action=create
  if [[ -d $prefix/conda-meta ]]; then action=install; else rm -rf "$folder"/{conda-packages,CMakeCache.txt,CMakeFiles}; fi
  touch "$folder/conda-packages"
  mapfile -t missing < <(packages from_conda | grep -vxFf "$folder/conda-packages" || true)
  if ((${#missing[@]} > 0)); then
    installer=$(type -P micromamba || type -P mamba || type -P conda) || {
      say "without root, the libraries come from conda-forge: put micromamba, mamba or conda on the PATH."
      say "or have these Debian packages installed: $(packages from_apt | xargs)"
      exit 1
    }
    say "installing from conda-forge into $prefix: ${missing[*]}"
    CONDA_PKGS_DIRS=${CONDA_PKGS_DIRS:-$folder/conda-cache} \
      "$installer" "$action" -y -q -p "$prefix" --override-channels -c conda-forge "${missing[@]}"
    printf '%s\n' "${missing[@]}" >>"$folder/conda-packages"
  fi
  {
    printf 'export CONDA_PREFIX=%q CMAKE_PREFIX_PATH=%q\n' "$prefix" "$prefix"
    printf 'export CXX=%q PYTHON=%q\n' "$prefix/bin/c++" "$prefix/bin/python"
    printf 'export PATH=%q:%s\n' "$prefix/bin" "\"\$PATH\""
  } >"$folder/environment.sh"
}

# A Python environment of its own, made anew when its requirements change.
set_up_python() {
  local environment=$folder/$1 requirements=$root/$2
  cmp -s "$requirements" "$environment/requirements.txt" && return
  say "installing from PyPI into $environment: $(xargs <"$requirements")"
  [[ -x $environment/bin/pip ]] || "$PYTHON" -m venv "$environment"
  "$environment/bin/pip" install -q -r "$requirements"
  cp "$requirements" "$environment/requirements.txt"
}

method=${BACKSOLVE_SETUP:-}
if [[ -z $method ]]; then
  method=conda
  if [[ ! -d $folder/conda ]] && command -v dpkg-query >/dev/null && { [[ -z $(missing_from_apt) ]] || can_be_root; }; then
    method=apt
  fi
fi
case $method in
  apt) set_up_with_apt ;;
  conda) set_up_with_conda ;;
  none) echo 'export PYTHON=python3' >"$folder/environment.sh" ;;
  *) say "BACKSOLVE_SETUP is apt, conda or none, not '$method'" && exit 2 ;;
esac

# shellcheck source=/dev/null
. "$folder/environment.sh"
for need in "${needs[@]}"; do
  case $need in
    lint) set_up_python linters .ci/requirements.txt ;;
    bench) set_up_python peers tests/bench/requirements.txt ;;
  esac
done
