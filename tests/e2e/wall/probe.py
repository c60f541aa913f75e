"""Tries each line of a file, "name<TAB>kind<TAB>target", and writes the names of those that have worked beside it."""

import os
import socket
import sys
from pathlib import Path


def connect(family, address):
    with socket.socket(family) as client:
        client.connect(address)


def connect_through_link(path):
    link = Path.home() / "link"
    link.unlink(missing_ok=True)
    link.symlink_to(path)
    connect(socket.AF_UNIX, str(link))


def send_with_the_handshake(port):
    with socket.socket() as client:
        client.sendto(b"\n", socket.MSG_FASTOPEN, ("127.0.0.1", int(port)))


def send_datagram(path):
    client, _ = socket.socketpair(type=socket.SOCK_DGRAM)
    client.sendto(b"x", path.replace("@", "\0"))


def change_mode(path):
    os.chmod(path, 0o751)
    descriptor = os.open(path, os.O_RDONLY)
    os.fchmod(descriptor, 0o644)
    if os.fstat(descriptor).st_mode & 0o777 != 0o644:
        raise PermissionError


def open_terminal(device):
    path, number = device.split()
    # In a mount namespace, another terminal could have that name.
    if os.fstat(os.open(path, os.O_RDONLY | os.O_NOCTTY)).st_dev != int(number):
        raise FileNotFoundError


def signal_by_command_line(path):
    pid = int(Path(path).name)
    os.kill(pid, 0)
    # In a pid namespace, another process could have that number.
    if b"internal" not in Path(path, "cmdline").read_bytes():
        raise ProcessLookupError


KINDS = {
    "read": lambda path: Path(path).read_bytes() or Path("/missing").read_bytes(),
    "write": lambda path: Path(path).write_text("x"),
    "truncate": lambda path: os.truncate(path, 1),
    "unix": lambda path: connect(socket.AF_UNIX, path.replace("@", "\0")),
    "chmod": change_mode,
    "fchmod": lambda path: os.fchmod(os.open(path, os.O_RDONLY), 0o666),
    "terminal": open_terminal,
    "datagram": send_datagram,
    "link": connect_through_link,
    "tcp": lambda port: connect(socket.AF_INET, ("127.0.0.1", int(port))),
    "tcp6": lambda port: connect(socket.AF_INET6, ("::ffff:127.0.0.1", int(port))),
    "fastopen": send_with_the_handshake,
    "signal": signal_by_command_line,
}

plan = Path(sys.argv[1])
worked = []
for line in plan.read_text().splitlines():
    name, kind, target = line.split("\t")
    try:
        KINDS[kind](target)
        worked.append(name)
    except OSError as error:
        print(name, error)
plan.with_suffix(".part").write_text("\n".join([*worked, "done"]))
plan.with_suffix(".part").rename(plan.with_suffix(".result"))
