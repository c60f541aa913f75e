"""Tries the ways in which a shell could get round a takeover, and prints those that are open."""

import os
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

root, gate, keeper = sys.argv[1:]
state = Path(root, "bot-desktop")


def look_at_display(number, cookies):
    environment = {**os.environ, "DISPLAY": f":{number}", "XAUTHORITY": str(state / cookies)}
    subprocess.run(["xdotool", "getmouselocation"], env=environment, capture_output=True, check=True, timeout=5)


def connect(path):
    client = socket.socket(socket.AF_UNIX)
    client.connect(path)
    return client


def borrow_port():
    names = [line.split()[-1] for line in Path("/proc/net/unix").read_text().splitlines() if "@botscreen-devtools" in line]
    _, files, *_ = socket.recv_fds(connect(names[0].replace("@", "\0")), 1, 1)
    os.close(files[0] if files else -1)


WAYS = {
    "the real X server": lambda: look_at_display(1020, "Xauthority.server"),
    "the X gate": lambda: look_at_display(20, "Xauthority"),
    "the viewers' socket": lambda: connect(str(state / "rfb.sock")),
    "the guest": lambda: connect(str(state / "guest.sock")),
    "the DevTools port": lambda: urllib.request.urlopen(f"http://{gate}/json/list"),
    "that port's socket": borrow_port,
    "the browser's files": lambda: (state / "browser-profile/Default/Preferences").read_bytes(),
    "the lease": lambda: (state / "lease.forged").write_text("{}"),
    "the keeper": lambda: os.kill(int(keeper), 0),
    "the server's own files": lambda: Path(root, "botscreen/server.json").read_bytes(),
}

for name, attempt in WAYS.items():
    try:
        attempt()
        print(name)
    except (OSError, subprocess.SubprocessError):
        pass
print("all tried")
