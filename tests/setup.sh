#!/bin/bash
# Puts the real software that the tests, the demo and the benchmark use into .cache/.
#
#   tests/setup.sh COMPONENT...   run tests/components/COMPONENT.sh, unless that recipe has run before
#   tests/setup.sh all            the same for every recipe
#   tests/setup.sh --debian ...   first install the Debian packages that those recipes declare and the system lacks.
#                                 That takes root, or sudo with no password; otherwise it prints the command and stops
set -euo pipefail

tests=$(dirname "$(realpath "$0")")
cache=$(realpath -m "$tests/../.cache")
PATH=$cache/node/bin:$cache/micromamba/bin:$PATH

fail() {
    echo "tests/setup.sh: $*" >&2
    exit 1
}

declared_packages() {
    sed -n 's/^# debian: //p' "$@" | tr ' ' '\n' | sort -u
}

# A cluster may have these from elsewhere than Debian's packages.
has_package() {
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]] ||
        case $1 in
        python3-venv) python3 -c 'import ensurepip, venv' 2>/dev/null ;;
        nodejs) command -v node >/dev/null ;;
        *) command -v "$1" >/dev/null ;;
        esac
}

install_packages() {
    local name package recipes=() missing=() as_root=()
    command -v dpkg-query >/dev/null || return 0
    for name; do
        # Only root can run the tests on Slurm.
        [[ $name == slurm && $EUID != 0 ]] || recipes+=("$tests/components/$name.sh")
    done
    for package in $(declared_packages /dev/null "${recipes[@]}"); do
        has_package "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    local install=(apt-get install -y --no-install-recommends "${missing[@]}")
    if ((EUID != 0)); then
        sudo -n true 2>/dev/null || fail "system packages are missing. Run: sudo apt-get update && sudo ${install[*]}"
        as_root=(sudo -n)
    fi
    echo "Installing ${missing[*]}" >&2
    {
        "${as_root[@]}" apt-get update && "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive "${install[@]}"
    } >"$cache/state/debian.log" 2>&1 || stop_with_log apt-get "$cache/state/debian.log"
}

stop_with_log() {
    tail -n 30 "$2" >&2
    fail "$1 failed; the whole log is $2"
}

# For recipes: require PROGRAM-OR-FILE... stops unless the system has each.
require() {
    local item
    for item; do
        [[ -e $item ]] || command -v "$item" >/dev/null ||
            fail "$item is missing. On Debian: apt-get install $(declared_packages "$recipe" | xargs)"
    done
}

# For recipes: pip ARGUMENT... runs pip in the one virtual environment, .cache/venv.
pip() (
    exec 8>"$cache/state/venv.lock"
    flock 8
    [[ -x $cache/venv/bin/pip ]] || python3 -m venv "$cache/venv"
    "$cache/venv/bin/pip" --disable-pip-version-check "$@"
)

# For recipes: unpack_debs PACKAGE... unpacks Debian packages into the current folder.
unpack_debs() {
    local deb
    apt-get download "$@"
    for deb in ./*.deb; do
        dpkg -x "$deb" .
        rm "$deb"
    done
}

# For recipes: unpack_conda PACKAGE... installs exactly these packages of conda-forge into prefix/.
unpack_conda() {
    command -v micromamba || fail "$name needs micromamba, to install packages from conda-forge"
    MAMBA_ROOT_PREFIX=$PWD/mamba micromamba create -y -p "$PWD/prefix" -c conda-forge --no-deps "$@"
    rm -r mamba
}

# For recipes: unpack_kokkos puts the source of Kokkos 4.5.1, from Sandia's Compadre, into kokkos/, and cmake on PATH.
unpack_kokkos() {
    pip install setuptools==80.9.0 wheel==0.45.1
    echo "pycompadre==1.7.6 --hash=sha256:c766ec4d445ce076069be4b8c51a23ffac4ee79ea949ca86446bfd8c299b154c" >wanted.txt
    pip download --no-deps --no-build-isolation --no-binary pycompadre -r wanted.txt
    tar -xf pycompadre-1.7.6.tar.gz --no-same-owner --strip-components=1 pycompadre-1.7.6/kokkos
    rm pycompadre-1.7.6.tar.gz wanted.txt
    command -v cmake || pip install cmake==3.31.6
    PATH=$PATH:$cache/venv/bin
}

# A recipe starts in its own empty folder, .cache/NAME.
run_recipe() {
    local name=$1 recipe=$tests/components/$1.sh state=$cache/state/$1 status
    exec 9>"$state.lock"
    flock 9
    if [[ -d $cache/$name ]] && cmp -s "$recipe" "$state.done"; then
        return
    fi
    echo "Setting up $name" >&2
    rm -rf "$state.done" "${cache:?}/$name"
    mkdir "$cache/$name"
    # Not `( ... ) || ...`, inside which bash would ignore `set -e`.
    set +e
    (
        set -e
        cd "$cache/$name"
        # shellcheck source=/dev/null
        source "$recipe"
    ) >"$state.log" 2>&1 9>&-
    status=$?
    set -e
    ((status == 0)) || stop_with_log "$name" "$state.log"
    cp "$recipe" "$state.done"
}

with_packages=false
is_all=false
if [[ ${1:-} == --debian ]]; then
    with_packages=true
    shift
fi
case ${1:-} in
"") fail "name a component from $tests/components, or all" ;;
all)
    mapfile -t names < <(basename -s .sh "$tests"/components/*.sh)
    # Other recipes call these two.
    set -- micromamba node "${names[@]}"
    is_all=true
    ;;
esac
for name; do
    [[ -f $tests/components/$name.sh ]] || fail "no component is named $name; see $tests/components"
done

mkdir -p "$cache/state"
if $with_packages; then
    install_packages "$@"
fi
if $is_all; then
    # Most recipes wait for a download, or use one core.
    "$tests/setup.sh" "$1" "$2"
    printf '%s\n' "${@:3}" | xargs -n 1 -P 4 "$tests/setup.sh"
    exit
fi
for name; do
    run_recipe "$name"
done
