"""CPU time and peak memory of reading a picture, by each version of the preprocessing.

python benchmarks/ash_reading.py SCAN.tif
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import cv2
import numpy as np
import psutil
import tifffile

from volclass.ash.pictures import MAX_SCAN_PIXELS, decode_picture, encode_picture
from volclass.ash.pictures_v1 import decode_v1

READERS = [partial(read, max_pixels=MAX_SCAN_PIXELS) for read in (decode_v1, decode_picture)]
LARGE_SIDE_PX = 10_000


def milliseconds(content):
    """The best of three rounds, in which both readers meet the same load."""
    rounds = [
        [min(repeat(partial(read, content), timer=time.process_time, number=1)) for read in READERS]
        for _ in range(3)
    ]
    return 1000 * np.min(rounds, axis=0)


def peak_megabytes(read, path):
    before = psutil.Process().memory_info().rss
    read(path)
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return (1024 * int(status["VmHWM"].split()[0]) - before) / 1e6


def main(scan):
    cv2.setNumThreads(1)
    pixels = decode_picture(scan, MAX_SCAN_PIXELS)
    print("| File | Version 1 | Version 2 |\n|---|---|---|")
    for picture in (pixels[:500, :500], pixels):
        for suffix in (".png", ".jpg", ".tif"):
            before, now = milliseconds(encode_picture(picture, suffix))
            print(f"| {len(picture)} px, {suffix} | {before:.1f} ms | {now:.1f} ms |")
    large = np.pad(
        pixels, [(0, LARGE_SIDE_PX - side) for side in pixels.shape[:2]] + [(0, 0)], "wrap"
    )
    writers = {
        "LZW TIFF": lambda path: tifffile.imwrite(path, large, compression="lzw", predictor=True),
        "16-bit TIFF": lambda path: tifffile.imwrite(path, large * np.uint16(257)),
        "PNG": lambda path: path.write_bytes(encode_picture(large)),
    }
    fresh = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as folder, fresh:
        for name, write in writers.items():
            write(path := Path(folder, "scan"))
            before, now = (fresh.submit(peak_megabytes, read, path).result() for read in READERS)
            print(f"| {LARGE_SIDE_PX} px, {name} | {before:.0f} MB | {now:.0f} MB |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
