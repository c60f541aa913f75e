"""Prints the mask of the pointer buttons that are down. It has no apostrophe, so that a shell can quote it."""

import ctypes

x11 = ctypes.CDLL("libX11.so.6")
x11.XOpenDisplay.restype = ctypes.c_void_p
display = ctypes.c_void_p(x11.XOpenDisplay(None))
outputs = [ctypes.c_ulong() for _ in range(7)]
x11.XQueryPointer(display, ctypes.c_ulong(x11.XDefaultRootWindow(display)), *map(ctypes.byref, outputs))
print(outputs[-1].value >> 8)
