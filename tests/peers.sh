# shellcheck shell=sh disable=SC2154 # `tools` is set by tests/setup.sh
# Sourced by tests/run and benches/run: the programs that botscreen is run with and against.

need_packages \
  tigervnc-standalone-server xfce4-panel xfwm4 xfdesktop4 xfce4-settings xfce4-terminal dbus-x11 \
  x11-xserver-utils x11-utils x11-xkb-utils xauth fonts-dejavu-core bubblewrap chromium novnc \
  chromium-driver curl debian-archive-keyring iproute2 mmdebstrap nodejs python3-venv sudo xclip xdotool \
  fonts-noto-color-emoji fonts-wqy-microhei e2fsprogs tzdata zbar-tools libnss-wrapper libnss3-tools openssl strace \
  firefox-esr pebble x11-apps

# The install tests have no network, so apt needs an index and this package in its cache.
[ -n "$(apt-cache madison novnc)" ] || as_root apt-get update -q
(cd "$tools" && apt-get download -q novnc)

# Unpacked and not installed, so that none starts as a service of this machine.
need_packages libwrap0 socat
for server in docker-registry nginx openssh-server; do
  if [ ! -e "$tools/servers/usr/share/doc/$server" ]; then
    (cd "$tools" && apt-get download -q "$server")
    dpkg-deb -x "$tools/$server"_*.deb "$tools/servers"
  fi
done

[ -x "$tools/gecko/bin/geckodriver" ] || from_conda_forge gecko 'geckodriver=0.37'

# Debian 13's noVNC 1.6, and its Xvnc with its libraries: TigerVNC 1.15 knows extensions that 1.12 does not.
if [ ! -e "$tools/trixie/usr/share/novnc" ]; then
  as_root rm -rf "$tools/trixie" "$tools/trixie.part"
  as_root mmdebstrap --variant=extract --include=tigervnc-standalone-server,novnc trixie "$tools/trixie.part"
  as_root mv "$tools/trixie.part" "$tools/trixie"
fi

need_python() {
  cmp -s "$2" "$tools/$1/requirements.txt" && return
  /usr/bin/python3 -m venv --clear "$tools/$1"
  "$tools/$1/bin/pip" install -q -r "$2"
  cp "$2" "$tools/$1/requirements.txt"
}

# The agents that the tests play: Hermes, DeepSeek Harness, Playwright, cua-driver and the official MCP client.
need_python python tests/requirements.txt
# More DevTools clients, which need other versions of the same libraries.
need_python clients tests/requirements-clients.txt
need_python pyppeteer tests/requirements-pyppeteer.txt
