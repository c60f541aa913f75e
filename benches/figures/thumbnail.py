"""The baseline thumbnail. For each line of input it makes one, and prints the milliseconds taken."""

import io
import os
import sys
import time

from PIL import ImageGrab

for _ in sys.stdin:
    begun = time.perf_counter()
    picture = ImageGrab.grab(xdisplay=os.environ["DISPLAY"])
    picture.thumbnail((960, 600))
    picture.save(io.BytesIO(), "JPEG", quality=72)
    print((time.perf_counter() - begun) * 1000, flush=True)
