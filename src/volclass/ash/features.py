"""The 33 features of Benet et al. (2023): nine of shape, six of texture and 18 of colour."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from numba import njit

from volclass.ash.grains import read_grain
from volclass.ash.masks import HASH_NAMES, cropped, filled, largest_outline, opaque, perceptual_hash
from volclass.ash.pictures import Remarks, tell_remarks
from volclass.ash.settings import DEFAULT_PREPROCESSING, Preprocessing
from volclass.ash.sources import Source, tell_problems
from volclass.ash.texture import TEXTURE_NAMES, texture_features
from volclass.core.cache import ItemCache, measure_items
from volclass.core.errors import InputError

_SHAPE_NAMES = (
    *("convexity", "solidity", "elongation", "roundness", "aspect_rat"),
    *("circ_dellino", "circ_cioni", "rectangularity", "compactness"),
)
# In half pixels from a pixel's centre.
_EDGE_MIDDLES = np.array([[0, 1], [0, -1], [1, 0], [-1, 0]], np.int32)
_CORNERS = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]], np.int32)
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_CHANNELS = ("red", "green", "blue", "hue", "saturation", "value")
_COLOUR_NAMES = tuple(f"{name}_{of}" for name in _CHANNELS for of in ("mean", "std", "mode"))
_BINS = np.arange(360)
_UNIT_VECTORS = np.exp(1j * np.radians(_BINS))
FEATURE_NAMES = (*_SHAPE_NAMES, *TEXTURE_NAMES, *_COLOUR_NAMES)


def grain_features(rgba: np.ndarray) -> np.ndarray:
    """The values of `FEATURE_NAMES` for a uint8 RGBA cut-out. All are finite."""
    outline = largest_outline(opaque(rgba))
    box, mask = np.ascontiguousarray(cropped(rgba, outline)), filled(outline)
    return np.array(
        [*_shape_features(mask), *texture_features(box, mask), *_colour_features(box, mask)]
    )


class Measured(NamedTuple):
    table: pd.DataFrame
    """A row for each usable image, by its position."""
    problems: dict[int, str]
    remarks: dict[str, Remarks]
    """By each usable image's name."""


def measure_images(
    images: Sequence[Source],
    preprocessing: Preprocessing = DEFAULT_PREPROCESSING,
    keys: Sequence[str] = (),
    cache: ItemCache | None = None,
    with_hash: bool = False,
) -> Measured:
    """Each image's features and, since decoding takes half of the time, its perceptual hash."""
    measure = partial(_measure, preprocessing, with_hash)
    results = dict(enumerate(measure_items(measure, images, "Measuring", keys, cache)))
    problems = {at: str(result) for at, result in results.items() if isinstance(result, InputError)}
    rows = {at: result for at, result in results.items() if isinstance(result, np.ndarray)}
    names = [*FEATURE_NAMES, *HASH_NAMES * with_hash]
    values = np.array([row[: len(names)] for row in rows.values()]).reshape(-1, len(names))
    remarks = {images[at].name: Remarks(int(row[-2]), bool(row[-1])) for at, row in rows.items()}
    return Measured(pd.DataFrame(values, pd.Index(list(rows), dtype=int), names), problems, remarks)


def feature_table(images: Sequence[Source], bit_depth: int | None) -> pd.DataFrame:
    """`image` and the features of each usable one. The others are logged."""
    table, problems, remarks = measure_images(images, Preprocessing(bit_depth=bit_depth))
    tell_remarks(remarks)
    tell_problems({images[at].name: problem for at, problem in problems.items()}, len(table))
    table.insert(0, "image", [images[position].name for position in table.index])
    return table.reset_index(drop=True)


def _measure(preprocessing: Preprocessing, with_hash: bool, image: Source) -> np.ndarray:
    """One array, which the cache can keep."""
    grain = read_grain(image.read(), preprocessing)
    rings = perceptual_hash(grain.pixels) if with_hash else np.empty(0)
    return np.array([*grain_features(grain.pixels), *rings, *grain.remarks])


def _shape_features(mask: np.ndarray) -> list[float]:
    """The values of `_SHAPE_NAMES` for a uint8 mask of one grain."""
    area, perimeter = cv2.countNonZero(mask), _perimeter(mask)
    corners = _hull_corners(mask)
    hull = _fill_hull(_grown_hull(corners, _EDGE_MIDDLES), *mask.shape)
    feret = _widest_span(_grown_hull(_hull_corners(hull), _EDGE_MIDDLES)) / 2
    width, length = sorted(side / 2 for side in cv2.minAreaRect(_grown_hull(corners, _CORNERS))[1])
    return [
        _perimeter(hull) / perimeter,
        area / cv2.countNonZero(hull),
        feret**2 / area,
        4 * area / (math.pi * feret**2),
        length / width,
        perimeter / (2 * math.sqrt(math.pi * area)),
        4 * math.pi * area / perimeter**2,
        perimeter / (2 * length + 2 * width),
        area / (length * width),
    ]


def _hull_corners(mask: np.ndarray) -> np.ndarray:
    found, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.convexHull(np.concatenate(found))


def _grown_hull(corners: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The hull of the given points of each corner pixel, as (x, y) in half pixels."""
    points = 2 * corners.reshape(-1, 1, 2) + offsets
    return cv2.convexHull(points.reshape(-1, 2)).reshape(-1, 2)


def _widest_span(points: np.ndarray) -> float:
    plane = points[:, 0] + 1j * points[:, 1]
    return float(np.abs(plane - plane[:, None]).max())


@njit(cache=True, nogil=True)
def _fill_hull(corners: np.ndarray, height: int, width: int) -> np.ndarray:
    """The pixels whose centres lie in or on a convex polygon that is given in half pixels."""
    first, last = np.full(height, width), np.full(height, -1)
    for corner in range(len(corners)):
        x0, y0 = corners[corner - 1, 0], corners[corner - 1, 1]
        x1, y1 = corners[corner, 0], corners[corner, 1]
        if y0 == y1:
            continue
        for row in range((min(y0, y1) + 1) // 2, max(y0, y1) // 2 + 1):
            crossing = (x0 + (x1 - x0) * (2 * row - y0) / (y1 - y0)) / 2
            first[row] = min(first[row], math.ceil(crossing))
            last[row] = max(last[row], math.floor(crossing))
    hull = np.zeros((height, width), np.uint8)
    for row in range(height):
        hull[row, max(first[row], 0) : last[row] + 1] = 255
    return hull


def _perimeter(mask: np.ndarray) -> float:
    """Benkrid and Crookes's length of the line through the border pixels; at least 1."""
    padded = cv2.copyMakeBorder(mask, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    border = cv2.compare(padded, cv2.erode(padded, _CROSS), cv2.CMP_GT)
    return max(1.0, _border_length(border, cv2.findNonZero(border).reshape(-1, 2)))


@njit(cache=True, nogil=True)
def _border_length(border: np.ndarray, points: np.ndarray) -> float:
    length = 0.0
    for point in range(len(points)):
        x, y = points[point, 0], points[point, 1]
        beside, diagonal = 0, 0
        for step in (-1, 1):
            beside += (border[y + step, x] > 0) + (border[y, x + step] > 0)
            diagonal += (border[y + step, x - 1] > 0) + (border[y + step, x + 1] > 0)
        if 2 <= beside <= 3 and diagonal <= 2:
            length += 1
        elif (beside == 0 and diagonal == 2) or (beside == 1 and diagonal == 3):
            length += math.sqrt(2)
        elif beside == 1 and 1 <= diagonal <= 2:
            length += (1 + math.sqrt(2)) / 2
    return length


def _colour_features(rgba: np.ndarray, mask: np.ndarray) -> list[float]:
    """The values of `_COLOUR_NAMES`: hue in degrees from -180 to 180, the others from 0 to 255."""
    counts = _histograms(rgba.reshape(-1), mask.reshape(-1))
    return [
        value
        for name, shares in zip(_CHANNELS, counts / counts[0].sum(), strict=True)
        for value in (_circular if name == "hue" else _linear)(shares)
    ]


def _linear(shares: np.ndarray) -> tuple[float, float, float]:
    mean = shares @ _BINS
    return mean, math.sqrt(shares @ (_BINS - mean) ** 2), float(shares.argmax())


def _circular(shares: np.ndarray) -> tuple[float, float, float]:
    resultant = shares @ _UNIT_VECTORS
    length = min(max(abs(resultant), 1e-9), 1)
    return (
        math.degrees(np.angle(resultant)),
        math.degrees(math.sqrt(abs(2 * math.log(length)))),
        float((shares.argmax() + 180) % 360 - 180),
    )


@njit(cache=True, nogil=True)
def _histograms(channels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Hue in whole degrees from 0, which a grey pixel has, and the others in whole levels."""
    counts = np.zeros((6, 360), np.int64)
    hues, saturations, values = _hsv(channels)
    for pixel in range(len(mask)):
        if mask[pixel]:
            for channel in range(3):
                counts[channel, channels[4 * pixel + channel]] += 1
            counts[3, hues[pixel]] += 1
            counts[4, saturations[pixel]] += 1
            counts[5, values[pixel]] += 1
    return counts


@njit(cache=True, nogil=True, error_model="numpy")
def _hsv(channels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In single precision, which is exact for every 8-bit colour, and does 8 pixels at a time."""
    count, real = len(channels) // 4, np.float32
    hues = np.empty(count, np.uint16)
    saturations, values = np.empty(count, np.uint8), np.empty(count, np.uint8)
    for pixel in range(count):
        red, green = real(channels[4 * pixel]), real(channels[4 * pixel + 1])
        blue = real(channels[4 * pixel + 2])
        value = np.maximum(np.maximum(red, green), blue)
        chroma = value - np.minimum(np.minimum(red, green), blue)
        sixths = red - green + real(4) * chroma
        sixths = blue - red + real(2) * chroma if value == green else sixths
        sixths = green - blue + real(6) * chroma if value == red else sixths
        hue = np.int32(real(60) * sixths / np.maximum(chroma, real(1)) + real(0.5))
        hues[pixel] = hue - 360 if hue >= 360 else hue
        saturations[pixel] = np.int32(real(255) * chroma / np.maximum(value, real(1)) + real(0.5))
        values[pixel] = np.int32(value)
    return hues, saturations, values
