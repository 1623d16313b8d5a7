"""The 33 features, file to row."""

from functools import partial
from itertools import cycle, islice

import cv2
import numpy as np
from skimage.measure import regionprops

from benchmarks.speed.measure import Row, cpu_time, timed
from tests.ash.test_features import plain_shape, plain_texture
from volclass.ash.features import FEATURE_NAMES, grain_features
from volclass.ash.grains import decode_grain
from volclass.ash.sources import find_images

PLAIN_IMAGES = 12


def plain_features(image):
    """Shape and texture alone, as the tests work them out."""
    rgba = np.pad(decode_grain(image.read()), [(60, 60), (60, 60), (0, 0)])
    mask = rgba[..., 3] > 0
    region = regionprops(mask.astype(int))[0]
    return plain_shape(region) | plain_texture(rgba[..., :3], mask, region)


def image_features(image):
    return grain_features(decode_grain(image.read()))


def decode(image):
    return cv2.imdecode(np.frombuffer(image.read(), np.uint8), cv2.IMREAD_UNCHANGED).shape


def each(work, images):
    return list(map(work, images))


def linked(images, count, folder):
    folder.mkdir()
    for number, image in enumerate(islice(cycle(images), count)):
        (folder / f"{number}.png").symlink_to(image.path)
    return folder


def rows(inputs):
    cv2.setNumThreads(1)  # On both sides. Idle threads spin, which would count as CPU time.
    everything = find_images([inputs.ash])
    few = everything[:: len(everything) // PLAIN_IMAGES]
    expected, plain = timed(partial(each, plain_features, few), clock=cpu_time)
    for values, found in zip(expected, each(image_features, few), strict=True):
        named = dict(zip(FEATURE_NAMES, found, strict=True))
        assert all(np.isclose(named[name], value, rtol=0.02) for name, value in values.items())
    for count, repeats in [(200, 3), (2000, 1)]:
        images, size = list(islice(cycle(everything), count)), f"{count:,} of {inputs.ash.name}"
        decoding, alone = (
            timed(partial(each, work, images), repeats, clock=cpu_time)[1]
            for work in (decode, image_features)
        )
        yield Row("33 features, CPU time", size, alone, "OpenCV's decode alone", decoding, 0.5)
    theirs = plain.scaled(count / len(few))
    yield Row("The same", size, alone, "scikit-image, 12 features (scaled)", theirs, 13)
