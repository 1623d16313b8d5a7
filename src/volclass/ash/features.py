"""The 33 features of Benet et al. (2023): nine of shape, six of texture and 18 of colour."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

from volclass.ash.colour import COLOUR_NAMES, colour_features
from volclass.ash.images import read_grain
from volclass.ash.likeness import LIKENESS_NAMES, likeness
from volclass.ash.masks import filled, largest_outline, opaque
from volclass.ash.preprocessing import DEFAULT_PREPROCESSING, Preprocessing
from volclass.ash.remarks import Remarks
from volclass.ash.shape import SHAPE_NAMES, shape_features
from volclass.ash.sources import ImageFile
from volclass.ash.texture import TEXTURE_NAMES, texture_features
from volclass.core.cache import ItemCache, measure_items
from volclass.core.errors import InputError

FEATURE_NAMES = (*SHAPE_NAMES, *TEXTURE_NAMES, *COLOUR_NAMES)


def grain_features(rgba: np.ndarray) -> np.ndarray:
    """The values of `FEATURE_NAMES` for a uint8 RGBA cut-out. All are finite."""
    outline = largest_outline(opaque(rgba))
    left, top, width, height = cv2.boundingRect(outline)
    box = np.ascontiguousarray(rgba[top : top + height, left : left + width])
    mask = filled(outline)
    return np.array(
        [*shape_features(mask), *texture_features(box, mask), *colour_features(box, mask)]
    )


class Measured(NamedTuple):
    table: pd.DataFrame
    """A row for each usable image, by its position."""
    problems: dict[int, str]
    remarks: dict[str, Remarks]
    """By each usable image's name."""


def measure_images(
    images: Sequence[ImageFile],
    preprocessing: Preprocessing = DEFAULT_PREPROCESSING,
    keys: Sequence[str] = (),
    cache: ItemCache | None = None,
    with_likeness: bool = False,
) -> Measured:
    """The features of each image and, since decoding takes half of the time, its likeness too."""
    measure = partial(_measure, preprocessing, with_likeness)
    results = dict(enumerate(measure_items(measure, images, "Measuring", keys, cache)))
    problems = {at: str(result) for at, result in results.items() if isinstance(result, InputError)}
    rows = {at: result for at, result in results.items() if isinstance(result, np.ndarray)}
    names = [*FEATURE_NAMES, *LIKENESS_NAMES * with_likeness]
    values = np.array([row[: len(names)] for row in rows.values()]).reshape(-1, len(names))
    remarks = {images[at].name: Remarks(int(row[-2]), bool(row[-1])) for at, row in rows.items()}
    return Measured(pd.DataFrame(values, pd.Index(list(rows), dtype=int), names), problems, remarks)


def _measure(preprocessing: Preprocessing, with_likeness: bool, image: ImageFile) -> np.ndarray:
    """One array, which the cache can keep."""
    grain = read_grain(image.read(), preprocessing)
    rings = likeness(grain.pixels) if with_likeness else np.empty(0)
    return np.array([*grain_features(grain.pixels), *rings, *grain.remarks])
