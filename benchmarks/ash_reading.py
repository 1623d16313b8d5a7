"""CPU time and peak memory of reading a picture, by each version of the preprocessing,
and how often the bit depth of real grains is inferred correctly.

python benchmarks/ash_reading.py SCAN.tif GRAINS_FOLDER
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

from volclass.ash.formats.common import decode_v1
from volclass.ash.formats.layout import white_level
from volclass.ash.grains import decode_grain
from volclass.ash.pictures import MAX_SCAN_PIXELS, decode_picture, encode_picture
from volclass.ash.sources import find_images

READERS = [partial(read, max_pixels=MAX_SCAN_PIXELS) for read in (decode_v1, decode_picture)]
LARGE_SIDE_PX = 10_000


def by_each_reader(measure, content):
    """In fresh processes, since what the allocator has kept sways both time and memory."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        return [fresh.submit(measure, read, content).result() for read in READERS]


def milliseconds(read, content):
    cv2.setNumThreads(1)
    return 1000 * min(repeat(partial(read, content), timer=time.process_time, number=1, repeat=20))


def peak_megabytes(read, path):
    before = psutil.Process().memory_info().rss
    read(path)
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return (1024 * int(status["VmHWM"].split()[0]) - before) / 1e6


def count_depths(folder):
    """Each grain at each depth, with every level in use and all around it black: the hard case."""
    rng, images = np.random.default_rng(0), find_images([folder])
    right = dict.fromkeys((10, 12, 14, 16), 0)
    for image in images:
        grain = decode_grain(image.read())[..., :3]
        shares = (grain + rng.uniform(-0.5, 0.5, grain.shape)).clip(0, 255) / 255
        for bits in right:
            values = np.rint(shares * (2**bits - 1)).astype(np.uint16)
            right[bits] += white_level(values, 3, None, None)[1] == bits
    print(f"\nOf {len(images)} grains, those whose depth was inferred correctly: {right}")


def main(scan):
    pixels = decode_picture(scan, MAX_SCAN_PIXELS)
    print("| File | Version 1 | Version 2 |\n|---|---|---|")
    for picture in (pixels[:500, :500], pixels):
        for suffix in (".png", ".jpg", ".tif"):
            before, now = by_each_reader(milliseconds, encode_picture(picture, suffix))
            print(f"| {len(picture)} px, {suffix} | {before:.1f} ms | {now:.1f} ms |")
    large = np.pad(
        pixels, [(0, LARGE_SIDE_PX - side) for side in pixels.shape[:2]] + [(0, 0)], "wrap"
    )
    writers = {
        "LZW TIFF": lambda path: tifffile.imwrite(path, large, compression="lzw", predictor=True),
        "16-bit TIFF": lambda path: tifffile.imwrite(path, large * np.uint16(257)),
        "PNG": lambda path: path.write_bytes(encode_picture(large)),
    }
    with TemporaryDirectory() as folder:
        for name, write in writers.items():
            write(path := Path(folder, "scan"))
            before, now = by_each_reader(peak_megabytes, path)
            print(f"| {LARGE_SIDE_PX} px, {name} | {before:.0f} MB | {now:.0f} MB |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    count_depths(Path(sys.argv[2]))
