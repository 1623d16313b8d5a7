"""The 33 features, file to row, beside decoding alone and beside plain scikit-image.

Run: python benchmarks/ash_features.py FOLDER_OF_PNGS [--many 5000]

--many also runs the command on that many pictures and a tenth as many, for time and peak memory.
"""

import argparse
import time
from itertools import cycle, islice
from pathlib import Path
from runpy import run_path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from ash_command import timed
from skimage.measure import regionprops

from volclass.ash.features import FEATURE_NAMES, image_features, measure_images
from volclass.ash.images import decode_grain
from volclass.ash.sources import find_images
from volclass.core.parallel import available_cores

ORACLE = run_path(str(Path(__file__).parents[1] / "tests/ash/test_features.py"))


def plain_features(image):
    """Shape and texture alone, as the tests work them out."""
    rgba = np.pad(decode_grain(image.read()), [(60, 60), (60, 60), (0, 0)])
    mask = rgba[..., 3] > 0
    region = regionprops(mask.astype(int))[0]
    return ORACLE["plain_shape"](region) | ORACLE["plain_texture"](rgba[..., :3], mask, region)


def decode(image):
    return cv2.imdecode(np.frombuffer(image.read(), np.uint8), cv2.IMREAD_UNCHANGED).shape


def ms_each(work, images, clock=time.process_time, repeats=2):
    times = []
    for _ in range(repeats):
        started = clock()
        work(images)
        times.append(clock() - started)
    return 1000 * min(times) / len(images)


def command(path):
    with TemporaryDirectory() as scratch:
        return timed("ash", "features", path, "-o", f"{scratch}/features.csv")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--many", type=int, default=0)
    options = parser.parse_args()
    everything = find_images([options.folder])
    images = everything[:: max(1, len(everything) // 120)]
    few = images[::12]
    for image in few:
        ours = dict(zip(FEATURE_NAMES, image_features(image), strict=True))
        for name, value in plain_features(image).items():
            assert np.isclose(ours[name], value, rtol=0.02), (image.name, name)
    decoding, measuring, plain = (
        ms_each(lambda some, work=work: list(map(work, some)), some)
        for work, some in [(decode, images), (image_features, images), (plain_features, few)]
    )
    alone = ms_each(lambda some: list(map(image_features, some)), images, time.perf_counter)
    together = ms_each(measure_images, images, time.perf_counter)
    print(f"OpenCV's decode        {decoding:6.1f} ms of CPU a grain")
    print(
        f"File to 33 features    {measuring:6.1f} ms, {measuring / decoding:.2f} times the decode"
    )
    print(
        f"Plain scikit-image     {plain:6.1f} ms for 12 of them, {plain / measuring:.0f} times ours"
    )
    print(
        f"On {available_cores()} cores             {alone / together:6.2f} times as fast as on one"
    )
    print(f"The command, 1 picture: {command(images[0].path)}")
    for count in filter(None, [options.many // 10, options.many]):
        with TemporaryDirectory() as folder:
            for number, image in enumerate(islice(cycle(everything), count)):
                Path(folder, f"{number}.png").symlink_to(image.path.resolve())
            print(f"The command, {count} pictures: {command(folder)}")


if __name__ == "__main__":
    main()
