"""One picture saved in several formats, as a microscope's software does with TIFF and JPEG."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from pathlib import PurePath

import cv2
import numpy as np

from volclass.ash.pictures import MAX_GRAIN_PIXELS, read_picture
from volclass.ash.sources import Source, content_of
from volclass.core.errors import InputError
from volclass.core.parallel import map_items

_SIDE_PX = 32
_MOST_LEVELS = 12
"""By which compression may change the mean of a patch."""


def format_copies(images: Iterable[Source]) -> dict[str, str]:
    """By picture, a name for the grain that files which differ only in their suffix all show."""
    by_stem = defaultdict(list)
    for image in images:
        by_stem[PurePath(image.name).with_suffix("")].append(image)
    groups = [group for group in by_stem.values() if len(group) > 1]
    found = map_items(_alike, groups, "Comparing formats")
    return {name: grain for names in found for name, grain in names.items()}


def _alike(images: list[Source]) -> dict[str, str]:
    small = [(image, patches) for image in images if (patches := _patches(image)) is not None]
    grains: dict[str, str] = {}
    for (one, first), (other, second) in combinations(small, 2):
        if np.abs(first - second).max() <= _MOST_LEVELS:
            grains[other.name] = grains.setdefault(one.name, content_of(one))
    return grains


def _patches(image: Source) -> np.ndarray | None:
    try:
        pixels = read_picture(image.read(), MAX_GRAIN_PIXELS).pixels
    except InputError:
        return None  # Reading it for its grains will say why.
    return cv2.resize(pixels[..., :3], (_SIDE_PX,) * 2, interpolation=cv2.INTER_AREA).astype(int)
