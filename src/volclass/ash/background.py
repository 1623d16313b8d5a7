"""Telling grains, and clumps of them, from the background that they lie on.

The background is what is smooth and reaches the picture's border, whatever its colour. Continued
under the grains, it follows uneven light and tile seams. A picture is first shrunk until its grains
are about 90 pixels across, so that one set of sizes serves every magnification. Outlines are then
traced at full size.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from volclass.ash.masks import NO_GRAIN, diameter_px, filled, opaque, outlines
from volclass.ash.pictures import resized
from volclass.core.errors import InputError

_GRAIN_PX = 90
_FAINTEST_EDGE = 1.2  # Grey levels a pixel, just above the steps between a JPEG's blocks.
_EDGE_TO_NOISE = 3.5
_DUST = 0.15  # Of the typical grain's diameter.
_SMALLEST_GRAIN_PX = 12
_FIRST_LOOK_PIXELS = 1_000_000
_MOST_WORKING_PIXELS = 16_000_000
_EDGE_LEVEL = 0.25  # Of the contrast just inside the edge.


@dataclass(frozen=True)
class Blobs:
    pixels: np.ndarray
    shrunk: np.ndarray
    """The picture at the working scale, which the fields below share."""
    outlines: list[np.ndarray]
    """The largest first."""
    mask: np.ndarray
    """255 on grains, generously."""
    gaps: np.ndarray
    """True where a patch looks just like the background, though grains may enclose it."""
    background: np.ndarray
    """The picture as it would be without grains."""
    tolerance: float
    """How far, in grey levels, the background strays from `background`."""

    @property
    def scale(self) -> float:
        return max(self.shrunk.shape[:2]) / max(self.pixels.shape[:2])

    @cached_property
    def typical_px(self) -> float:
        """A usual grain's diameter in `shrunk`. It goes by thickness, which clumps do not raise."""
        thickness = np.sort([_thickness_px(outline) for outline in self.outlines] or [1.0])
        # Weighted so that neither much dust nor a few large grains decide.
        weights = np.cumsum(thickness**2)
        return 1.2 * float(thickness[np.searchsorted(weights, 0.4 * weights[-1])])

    def grain_sized(self, smallest_px: float | None = None) -> list[np.ndarray]:
        """The outlines that are not dust."""
        smallest_px = smallest_px or max(_SMALLEST_GRAIN_PX, _DUST * self.typical_px / self.scale)
        return [blob for blob in self.outlines if diameter_px(blob) >= smallest_px * self.scale]

    def is_cut(self, outline: np.ndarray) -> bool:
        left, top, width, height = cv2.boundingRect(outline)
        rows, columns = self.shrunk.shape[:2]
        return min(left, top, columns - left - width, rows - top - height) <= 0


def find_blobs(pixels: np.ndarray) -> Blobs:
    """In RGB the background is worked out; in RGBA it is what is transparent."""
    if min(pixels.shape[:2]) < _SMALLEST_GRAIN_PX:
        raise InputError(NO_GRAIN)
    area = pixels.shape[0] * pixels.shape[1]
    finest = min(1, math.sqrt(_MOST_WORKING_PIXELS / area))
    first = _blobs_at(pixels, min(1, max(finest / 2, math.sqrt(_FIRST_LOOK_PIXELS / area))))
    scale = min(finest, first.scale * _GRAIN_PX / first.typical_px)
    return first if 0.9 < scale / first.scale < 1.1 else _blobs_at(pixels, scale)


def trace(blobs: Blobs, outline: np.ndarray, picture: np.ndarray) -> list[np.ndarray]:
    """A rough outline redrawn, part of the way up the grain's edge, in `pixels` or `shrunk`.

    It may fall into pieces, of which the largest comes first.
    """
    size = np.array(blobs.shrunk.shape[1::-1])
    start = np.maximum(outline.min(axis=(0, 1)) - 4, 0)
    stop = np.minimum(outline.max(axis=(0, 1)) + 5, size)
    zoom = picture.shape[1::-1] / size
    (left, top), (right, bottom) = np.rint([start * zoom, stop * zoom]).astype(int)
    pixels, box = picture[top:bottom, left:right], np.s_[start[1] : stop[1], start[0] : stop[0]]

    def enlarged(small: np.ndarray) -> np.ndarray:
        return cv2.resize(small, pixels.shape[1::-1])

    rough = np.zeros_like(blobs.mask[box])
    cv2.drawContours(rough, [outline], 0, 255, cv2.FILLED, offset=(-start).tolist())
    # Sharp corners that the rough outline lost belong to it; a neighbour's body does not.
    neighbours = cv2.morphologyEx(blobs.mask[box] & ~rough, cv2.MORPH_OPEN, _disc(2))
    reach = enlarged(cv2.subtract(cv2.dilate(rough, _disc(3)), neighbours)) > 127
    if pixels.shape[2] == 4:
        body = opaque(pixels) > 0
    else:
        background, core = enlarged(blobs.background[box]), enlarged(cv2.erode(rough, _disc(3)))
        body = _stands_out(pixels, background, blobs.tolerance, zoom[0]) | (core > 127)
    traced = outlines((body & reach).astype(np.uint8)) or outlines(enlarged(rough))
    return [piece + np.array([left, top], np.int32) for piece in traced]


def _blobs_at(pixels: np.ndarray, scale: float) -> Blobs:
    shrunk = resized(pixels, scale)
    if shrunk.shape[2] == 4:
        mask = opaque(shrunk)
        return Blobs(pixels, shrunk, outlines(mask), mask, mask == 0, shrunk, 0)
    soft = cv2.GaussianBlur(shrunk.astype(np.float32), (0, 0), 0.9)
    across, down = _slope(soft, 1, 0), _slope(soft, 0, 1)
    slope = cv2.magnitude(across, down)
    noise = max(np.median(_border(slope)), np.quantile(slope[::3, ::3], 0.15))
    steep = max(_FAINTEST_EDGE, _EDGE_TO_NOISE * float(noise))
    seams = _seams(across, down, steep) | _seams(down.T, across.T, steep).T
    edges = np.uint8(255) * (slope > steep) & ~seams
    smooth = cv2.morphologyEx(~edges, cv2.MORPH_OPEN, _disc(4))
    open_background = _open_background(smooth, shrunk)
    background = _continued(shrunk, open_background)
    difference = _contrast(soft, background.astype(np.float32))
    tolerance = 2.5 * steep
    unlike = np.uint8(255) * (difference > tolerance) & ~open_background
    textured = cv2.erode(~open_background, _disc(3))
    mask = cv2.morphologyEx(unlike | textured, cv2.MORPH_CLOSE, _disc(1))
    gaps = cv2.morphologyEx(~(unlike | edges), cv2.MORPH_OPEN, _disc(2)) > 0
    solid = cv2.morphologyEx(mask, cv2.MORPH_OPEN, _disc(2))
    return Blobs(pixels, shrunk, outlines(solid), mask, gaps, background, tolerance)


def _thickness_px(outline: np.ndarray) -> float:
    return 2 * float(cv2.distanceTransform(np.pad(filled(outline), 1), cv2.DIST_L2, 5).max())


def _disc(radius: float) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius) + 1,) * 2)


def _contrast(pixels: np.ndarray, background: np.ndarray) -> np.ndarray:
    """The largest difference in red, green or blue."""
    return _channel_maximum(cv2.absdiff(pixels, background))


def _channel_maximum(channels: np.ndarray) -> np.ndarray:
    first, second, third = cv2.split(channels)
    return cv2.max(cv2.max(first, second), third)


def _slope(soft: np.ndarray, dx: int, dy: int) -> np.ndarray:
    """The steepest channel's gradient, in grey levels a pixel."""
    return _channel_maximum(np.abs(cv2.Sobel(soft, -1, dx, dy, scale=1 / 8)))


def _seams(across: np.ndarray, along: np.ndarray, steep: float) -> np.ndarray:
    """Steps that run straight down the picture for longer than any grain's edge does."""
    step = np.ascontiguousarray(np.uint8(255) * ((across > steep / 2) & (along < steep)))
    persistent = cv2.blur(step, (1, 5 * _GRAIN_PX), borderType=cv2.BORDER_CONSTANT) > 255 * 0.3
    return step * persistent


def _border(picture: np.ndarray) -> np.ndarray:
    inset = min(2, (min(picture.shape[:2]) - 1) // 2)
    rows, columns = picture[[inset, -1 - inset]], picture[:, [inset, -1 - inset]]
    return np.concatenate([*rows, *columns.swapaxes(0, 1)])


def _open_background(smooth: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """The smooth region along most of the border, and those that only seams part from it."""
    count, regions, stats, _ = cv2.connectedComponentsWithStats(smooth, connectivity=4)
    along_border = np.bincount(_border(regions), minlength=count)
    along_border[0] = 0
    if not along_border.any():
        return np.zeros_like(smooth)
    main = along_border.argmax()
    areas = stats[:, cv2.CC_STAT_AREA]
    sampled = regions[::2, ::2].ravel()
    sizes = np.bincount(sampled, minlength=count).clip(1)
    sums = [np.bincount(sampled, channel.ravel(), count) for channel in cv2.split(rgb[::2, ::2])]
    colours = np.transpose(sums / sizes)
    darkest, lightest = np.quantile(_border(rgb)[_border(smooth) > 0], [0.1, 0.9], axis=0)
    alike = ((colours > darkest - 20) & (colours < lightest + 20)).all(axis=1)
    wide = areas > min(2 * _GRAIN_PX**2, areas[main])
    is_background = alike & (wide | (along_border > _GRAIN_PX / 6))
    is_background[main], is_background[0] = True, False
    return (np.uint8(255) * is_background).take(np.asarray(regions, np.int32))


def _continued(rgb: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The `known` pixels, smoothed, and carried across the others by a pyramid of averages."""
    weighted = cv2.copyTo(cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA), known)
    levels = [cv2.pyrDown(weighted.astype(np.float32))]
    while max(levels[-1].shape[:2]) > 1:
        levels.append(cv2.pyrDown(levels[-1], borderType=cv2.BORDER_REPLICATE))
    total = levels.pop() + 1e-6
    for level in reversed(levels):
        total = level + 0.05 * cv2.resize(total, level.shape[1::-1])
    background = cv2.convertScaleAbs(255 * total[..., :3] / total[..., 3:])
    return cv2.resize(background, rgb.shape[1::-1])


def _stands_out(
    pixels: np.ndarray, background: np.ndarray, tolerance: float, zoom: float
) -> np.ndarray:
    """Crisp where the contrast is high, and smoothed where it is near the `tolerance`."""
    difference: np.ndarray = _contrast(pixels, background).astype(np.float32)
    clear = cv2.GaussianBlur(np.minimum(difference, 2 * tolerance), (0, 0), 0.5 + 0.4 * zoom)
    difference = cv2.GaussianBlur(difference, (0, 0), 0.5)
    nearby = cv2.dilate(difference, np.ones((2 * round(1.5 + zoom / 4) + 1,) * 2))
    body = (difference > _EDGE_LEVEL * nearby) & (clear > tolerance)
    return cv2.medianBlur(body.astype(np.uint8), 3) > 0
