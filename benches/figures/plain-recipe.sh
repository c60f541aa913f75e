#!/bin/sh
# The baseline desktop: Hermes's Xvnc arguments and start order, with the settings found in xdg/. Its Chromium has
# the flags of Hermes's dock, and opens the address that is given. With $BARE set, there is nothing but Xvnc and Chromium.
set -eu
state=$HERMES_HOME/bot-desktop
export DISPLAY=:33 XAUTHORITY="$state/Xauthority" XDG_CONFIG_HOME="$state/xdg" \
  XDG_CACHE_HOME="$state/xdg/.cache" XDG_DATA_HOME="$state/xdg/.local-share" XDG_SESSION_TYPE=x11 \
  XDG_CURRENT_DESKTOP=XFCE GDK_BACKEND=x11 NO_AT_BRIDGE=1 GTK_A11Y=none LANG=C.UTF-8

browser() {
  chromium --user-data-dir="$state/browser-profile" --remote-debugging-port=0 --no-first-run --no-default-browser-check \
    --test-type --disk-cache-size=268435456 --no-sandbox --disable-dev-shm-usage --disable-background-networking "$1"
}

if [ "$1" = session ]; then
  xfsettingsd --sm-client-disable &
  xfwm4 --sm-client-disable --compositor=off &
  until xprop -root _NET_SUPPORTING_WM_CHECK | grep -q 'window id'; do sleep 0.05; done
  xfdesktop --sm-client-disable --disable-wm-check &
  browser "$2" &
  exec xfce4-panel --sm-client-disable --disable-wm-check
fi

echo 33 >"$state/display"
echo "add $DISPLAY MIT-MAGIC-COOKIE-1 $(mcookie)" | xauth -q source -
Xvnc "$DISPLAY" -geometry 1440x900 -depth 24 -dpi 96 -rfbport -1 -rfbunixpath "$state/rfb.sock" -rfbunixmode 0600 \
  -SecurityTypes None -auth "$XAUTHORITY" -nolisten tcp -AlwaysShared -AcceptSetDesktopSize -FrameRate 30 \
  -SendCutText=0 -MaxCutText 262144 -desktop hermes:default -Log '*:stderr:30' &
until xdpyinfo >/dev/null; do sleep 0.05; done
if [ -n "${BARE-}" ]; then
  touch "$state/env"
  browser "$1"
  exit
fi
setxkbmap us
xsetroot -solid '#1c1f29'
xset s off s noblank -dpms || true
touch "$state/env"
dbus-run-session "$0" session "$1"
