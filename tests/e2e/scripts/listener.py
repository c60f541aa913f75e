"""Polls the keyboard and moves the pointer until a key is down or a file appears. It has no apostrophe, so that a
shell can quote it."""

import ctypes
import sys
import time
from pathlib import Path

x11 = ctypes.CDLL("libX11.so.6")
x11.XOpenDisplay.restype = ctypes.c_void_p
display = ctypes.c_void_p(x11.XOpenDisplay(None))
root = ctypes.c_ulong(x11.XDefaultRootWindow(display))
keys, note = ctypes.create_string_buffer(32), Path(sys.argv[1])
note.write_text("listening")
while not any(keys.raw) and not note.with_suffix(".stop").exists():
    x11.XWarpPointer(display, ctypes.c_ulong(0), root, 0, 0, 0, 0, 5, 5)
    x11.XQueryKeymap(display, keys)
    time.sleep(0.01)
note.write_text("heard" if any(keys.raw) else "nothing")
