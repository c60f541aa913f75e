# shellcheck shell=sh
# Sourced by tests/run and .ci/run: how they get what they need.

# Outside /tmp, which each test replaces with its own.
tools=${BOTSCREEN_TEST_TOOLS:-/var/tmp/botscreen-test-tools-$(id -u)}
mkdir -p "$tools"

as_root() {
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

need_packages() {
  missing=
  for package; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
  done
  [ -n "$missing" ] || return 0
  if ! command -v apt-get >/dev/null; then
    echo "These Debian packages are needed, and there is no apt-get here:$missing" >&2
    exit 1
  fi
  # One unreachable source fails the refresh, though the others may have all that we need.
  as_root apt-get update -q || true
  # shellcheck disable=SC2086 # one word for each package
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $missing
}

# Installs packages into the folder of this name.
from_conda_forge() {
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is needed, to install these from conda-forge: $*" >&2
    exit 1
  fi
  folder=$tools/$1
  shift
  micromamba create -qy -p "$folder" -c conda-forge "$@"
}

# Builds as ourselves, and runs what was built as root.
cargo_as_root() {
  subcommand=$1
  shift
  [ "$(id -u)" -eq 0 ] || set -- --config "target.'cfg(all())'.runner = 'sudo -E'" "$@"
  BOTSCREEN_TEST_TOOLS="$tools" cargo "$subcommand" --locked "$@"
}

# Makes a minimal Debian image of this name and release, so that no registry is needed.
need_base_image() {
  [ -z "$(as_root docker images -q "$1")" ] || return 0
  # Like Debian's slim images, it syncs no package to disk and installs no translations.
  as_root mmdebstrap --variant=minbase --dpkgopt=force-unsafe-io \
    --dpkgopt='path-exclude=/usr/share/locale/*/LC_MESSAGES/*' "$2" "$tools/base.tar"
  as_root docker import "$tools/base.tar" "$1"
  as_root rm "$tools/base.tar"
}

# The last release, which upgrades start from and benchmarks compare with.
released=7bfd054
export BOTSCREEN_RELEASED="$tools/$released/botscreen"

# Builds it in a folder of its own, and so from cold. Any arguments are a command to run the build under.
build_last_release() {
  rm -rf "${tools:?}/$released"
  mkdir -p "$tools/$released/source"
  git archive $released | tar -xC "$tools/$released/source"
  built=$("$@" env CARGO_TARGET_DIR=target "$tools/$released/source/packaging/build-static")
  mv "$built" "$BOTSCREEN_RELEASED"
  rm -r "${tools:?}/$released/source"
}

need_last_release() {
  [ -x "$BOTSCREEN_RELEASED" ] || build_last_release env
}
