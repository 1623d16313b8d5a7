"""The 33 features of Benet et al. (2023): nine of shape, six of texture and 18 of colour."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
import pandas as pd

from volclass.ash.colour import COLOUR_NAMES, colour_features
from volclass.ash.images import decode_grain
from volclass.ash.likeness import likeness
from volclass.ash.masks import filled, largest_outline, opaque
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


def image_features(image: ImageFile) -> np.ndarray:
    return grain_features(decode_grain(image.read()))


def features_and_likeness(image: ImageFile) -> np.ndarray:
    """Together, since decoding takes half of the time."""
    grain = decode_grain(image.read())
    return np.concatenate([grain_features(grain), likeness(grain)])


def measure_images(
    images: Sequence[ImageFile],
    keys: Sequence[str] = (),
    cache: ItemCache | None = None,
    measure: Callable[[ImageFile], np.ndarray] = image_features,
    names: Sequence[str] = FEATURE_NAMES,
) -> tuple[pd.DataFrame, dict[int, str]]:
    """The features of each usable image and the problem with each other one, by position."""
    results = dict(enumerate(measure_items(measure, images, "Measuring", keys, cache)))
    problems = {at: str(result) for at, result in results.items() if isinstance(result, InputError)}
    rows = {at: result for at, result in results.items() if at not in problems}
    values = np.array(list(rows.values())).reshape(-1, len(names))
    return pd.DataFrame(values, pd.Index(list(rows), dtype=int), list(names)), problems
