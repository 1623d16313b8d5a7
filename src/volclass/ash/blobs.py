"""Grains and clumps of them, found in a copy of a picture where grains have a standard size.

That is how one set of settings serves every magnification. Outlines are then traced in full.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from volclass.ash.ground import GRAIN_PX, Foreground, contrast, disc, find_foreground
from volclass.ash.masks import NO_GRAIN, diameter_px, filled, opaque, outlines
from volclass.ash.pictures import resized
from volclass.core.errors import InputError

_DUST = 0.15  # Of the typical grain's diameter.
_SMALLEST_GRAIN_PX = 12
_FIRST_LOOK_PIXELS = 1_000_000
_MOST_WORKING_PIXELS = 16_000_000
_EDGE_LEVEL = 0.25  # Of the contrast just inside the edge.


@dataclass(frozen=True)
class Blobs:
    pixels: np.ndarray
    shrunk: np.ndarray
    foreground: Foreground
    outlines: list[np.ndarray]
    """In `shrunk`, the largest first."""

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
    """In RGB the ground is worked out; in RGBA it is what is transparent."""
    if min(pixels.shape[:2]) < _SMALLEST_GRAIN_PX:
        raise InputError(NO_GRAIN)
    area = pixels.shape[0] * pixels.shape[1]
    finest = min(1, math.sqrt(_MOST_WORKING_PIXELS / area))
    first = _blobs_at(pixels, min(1, max(finest / 2, math.sqrt(_FIRST_LOOK_PIXELS / area))))
    scale = min(finest, first.scale * GRAIN_PX / first.typical_px)
    return first if 0.9 < scale / first.scale < 1.1 else _blobs_at(pixels, scale)


def _blobs_at(pixels: np.ndarray, scale: float) -> Blobs:
    shrunk = resized(pixels, scale)
    if shrunk.shape[2] == 4:
        mask = opaque(shrunk)
        return Blobs(pixels, shrunk, Foreground(mask, mask == 0, shrunk, 0), outlines(mask))
    foreground = find_foreground(shrunk)
    solid = cv2.morphologyEx(foreground.mask, cv2.MORPH_OPEN, disc(2))
    return Blobs(pixels, shrunk, foreground, outlines(solid))


def _thickness_px(outline: np.ndarray) -> float:
    return 2 * float(cv2.distanceTransform(np.pad(filled(outline), 1), cv2.DIST_L2, 5).max())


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

    rough = np.zeros_like(blobs.foreground.mask[box])
    cv2.drawContours(rough, [outline], 0, 255, cv2.FILLED, offset=(-start).tolist())
    # Sharp corners that the rough outline lost belong to it; a neighbour's body does not.
    neighbours = cv2.morphologyEx(blobs.foreground.mask[box] & ~rough, cv2.MORPH_OPEN, disc(2))
    reach = enlarged(cv2.subtract(cv2.dilate(rough, disc(3)), neighbours)) > 127
    if pixels.shape[2] == 4:
        body = opaque(pixels) > 0
    else:
        ground, core = enlarged(blobs.foreground.ground[box]), enlarged(cv2.erode(rough, disc(3)))
        body = _stands_out(pixels, ground, blobs.foreground.tolerance, zoom[0]) | (core > 127)
    traced = outlines((body & reach).astype(np.uint8)) or outlines(enlarged(rough))
    return [piece + np.array([left, top], np.int32) for piece in traced]


def _stands_out(
    pixels: np.ndarray, ground: np.ndarray, tolerance: float, zoom: float
) -> np.ndarray:
    """Crisp where the contrast is high, and smoothed where it is near the `tolerance`."""
    difference: np.ndarray = contrast(pixels, ground).astype(np.float32)
    clear = cv2.GaussianBlur(np.minimum(difference, 2 * tolerance), (0, 0), 0.5 + 0.4 * zoom)
    difference = cv2.GaussianBlur(difference, (0, 0), 0.5)
    nearby = cv2.dilate(difference, np.ones((2 * round(1.5 + zoom / 4) + 1,) * 2))
    body = (difference > _EDGE_LEVEL * nearby) & (clear > tolerance)
    return cv2.medianBlur(body.astype(np.uint8), 3) > 0
