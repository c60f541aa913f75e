# shellcheck shell=sh disable=SC2154 # `tools` is set by tests/setup.sh
# Sourced by tests/run and benches/run: the sandboxes that the tests put screens in.
# All but the image's last layer is kept between runs.

need_packages openssh-client
command -v docker >/dev/null || need_packages docker.io

# Debian 13 brings TigerVNC 1.15.
need_base_image botscreen-test-base trixie
previous=$(as_root docker images -q botscreen-test-sandbox)
as_root env BOTSCREEN="${BOTSCREEN:-${CARGO_TARGET_DIR:-target}/debug/botscreen}" TAG=botscreen-test-sandbox docker/build sandbox \
  --quiet --network host --build-arg BASE=botscreen-test-base --build-arg CUA_DRIVER= --build-arg AGENT_BROWSER=
[ "$previous" = "$(as_root docker images -q botscreen-test-sandbox)" ] || [ -z "$previous" ] ||
  as_root docker rmi "$previous" >/dev/null || true

[ -x "$tools/apptainer/bin/apptainer" ] || from_conda_forge apptainer 'apptainer=1.4.5'
if [ ! -e "$tools/rootfs" ]; then
  # Exported, which takes under half as long as Apptainer's own reading of the layers. Without the binary, so that
  # each test has to upload the one that it tests.
  as_root mkdir -p "$tools/export"
  container=$(as_root docker create botscreen-test-sandbox)
  as_root docker export "$container" | as_root tar -xC "$tools/export" --exclude usr/local/bin/botscreen --exclude .dockerenv
  as_root docker rm "$container" >/dev/null
  as_root env PATH="$tools/apptainer/bin:$PATH" apptainer --quiet build --force --sandbox "$tools/rootfs.part" "$tools/export"
  as_root rm -r "$tools/export"
  as_root mv "$tools/rootfs.part" "$tools/rootfs"
fi
