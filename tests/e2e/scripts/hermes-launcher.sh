#!/bin/sh
# A screen as Hermes's launcher leaves it: one process group, and the state files of the contract.
set -eu
state=$HERMES_HOME/bot-desktop
mkdir -p "$state"
export DISPLAY=:33 XAUTHORITY="$state/Xauthority" XDG_CONFIG_HOME="$state/xdg"

echo 33 >"$state/display"
awk -v pid=$$ -v hz="$(getconf CLK_TCK)" '/^btime/ { boot = $2 } END { printf "%d %.2f", pid, boot + $22 / hz }' \
  /proc/stat /proc/$$/stat >"$state/launcher.pid"
xauth add "$DISPLAY" MIT-MAGIC-COOKIE-1 "$(mcookie)"
Xvnc "$DISPLAY" -geometry 1440x900 -depth 24 -rfbport -1 -rfbunixpath "$state/rfb.sock" -SecurityTypes None \
  -auth "$XAUTHORITY" -nolisten tcp -noreset -AlwaysShared -SendCutText=0 &
until xdpyinfo >/dev/null; do sleep 0.02; done
printf 'DISPLAY=%s\nXAUTHORITY=%s\n' "$DISPLAY" "$XAUTHORITY" >"$state/env.tmp"
mv "$state/env.tmp" "$state/env"
dbus-run-session xfwm4 --sm-client-disable --compositor=off
