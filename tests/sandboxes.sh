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
  as_root env PATH="$tools/apptainer/bin:$PATH" apptainer --quiet build --force --disable-cache \
    --sandbox "$tools/rootfs.part" docker-daemon:botscreen-test-sandbox:latest
  # So that each test has to upload the binary that it tests.
  as_root rm "$tools/rootfs.part/usr/local/bin/botscreen"
  as_root mv "$tools/rootfs.part" "$tools/rootfs"
fi
