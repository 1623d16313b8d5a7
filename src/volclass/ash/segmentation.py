"""The outline of each grain on a scan. Grains that touch are parted at a neck."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from volclass.ash.background import Blobs, trace
from volclass.ash.masks import cropped, diameter_px, filled, outlines

# A neck parts two lobes if it is narrower than this share of the thinner one.
_NECK = 0.75
# Where grains meet along a side, a notch lies at each end of it. As shares of that side's length:
_NOTCH_DEPTHS = 0.3
_SHALLOWER_NOTCH = 0.07
_BLUNTEST_NOTCHES_DEG = 120
_SMALLEST_PART = 0.2  # Of the typical grain's diameter; less is a knob on a grain.


@dataclass(frozen=True)
class Segmentation:
    """Outlines in the picture's own pixels. Whole grains run from top to bottom."""

    whole: list[np.ndarray]
    cut: list[np.ndarray]
    """Grains that the picture's edge cuts."""
    specks: int
    """How many things were too small to be a grain."""


def segment(blobs: Blobs, smallest_px: float | None = None) -> Segmentation:
    """Part the grains that touch, and set aside dust and what the edge cuts."""
    large = blobs.grain_sized(smallest_px)
    grains = [grain for outline in large for grain in _grains_in(blobs, outline)]
    whole = [trace(blobs, grain, blobs.pixels)[0] for grain in grains if not blobs.is_cut(grain)]
    cut = [(grain / blobs.scale).astype(np.int32) for grain in grains if blobs.is_cut(grain)]
    whole.sort(key=lambda outline: tuple(cv2.boundingRect(outline)[1::-1]))
    return Segmentation(whole, cut, len(blobs.outlines) - len(large))


def _grains_in(blobs: Blobs, rough: np.ndarray) -> list[np.ndarray]:
    smallest = _SMALLEST_PART * blobs.typical_px
    pieces = [piece for piece in trace(blobs, rough, blobs.shrunk) if diameter_px(piece) > smallest]
    parts = [part for piece in pieces for part in _split(blobs, piece, smallest)]
    parts = [part for part in parts if diameter_px(part) > smallest]
    return parts if len(parts) > 1 else [rough]


def _split(blobs: Blobs, outline: np.ndarray, smallest_px: float) -> list[np.ndarray]:
    mask, corner = filled(outline), outline.min(axis=(0, 1))
    if diameter_px(outline) > 1.3 * blobs.typical_px:  # In one grain, such a gap is a clear patch.
        mask[cropped(blobs.gaps, outline) & (cv2.erode(mask, np.ones((3, 3))) > 0)] = 0
    return [part + corner for part in _split_touching(mask, smallest_px)]


def _split_touching(mask: np.ndarray, smallest_px: float) -> list[np.ndarray]:
    """The outline of each grain in `mask`. No part thinner than `smallest_px` is split off."""
    depth = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    inside = np.flatnonzero(depth)
    order = inside[np.argsort(-depth.ravel()[inside], kind="stable")]
    peaks = _lobes(depth.ravel(), order, depth.shape[1], smallest_px / 2, _NECK)[inside]
    by_lobe = np.argsort(peaks, kind="stable")
    points = np.column_stack(np.divmod(inside, depth.shape[1])[::-1])[by_lobe] - 1
    lobes = np.split(points, np.flatnonzero(np.diff(peaks[by_lobe])) + 1)
    return [grain for lobe in lobes for grain in _split_at_notches(_outline(lobe), smallest_px)]


def _outline(points: np.ndarray) -> np.ndarray:
    corner = points.min(axis=0)
    mask = np.zeros(np.ptp(points, axis=0)[::-1] + 1, np.uint8)
    mask[tuple((points - corner).T[::-1])] = 1
    return outlines(mask)[0] + corner.astype(np.int32)


class _Notch(NamedTuple):
    """The deepest point of a bay in an outline."""

    position: int
    place: complex
    depth: float
    inwards: complex
    angle_deg: float


def _split_at_notches(outline: np.ndarray, smallest_px: float) -> list[np.ndarray]:
    pairs = [pair for pair in combinations(_notches(outline[:, 0]), 2) if _mark_a_contact(*pair)]
    for one, other in sorted(pairs, key=lambda pair: abs(pair[0].place - pair[1].place)):
        first, second = one.position, other.position
        parts = (outline[first : second + 1], np.vstack([outline[second:], outline[: first + 1]]))
        if min(map(diameter_px, parts)) > max(2.75 * smallest_px, abs(one.place - other.place)):
            return [grain for part in parts for grain in _split_at_notches(part, smallest_px)]
    return [outline]


def _mark_a_contact(one: _Notch, other: _Notch) -> bool:
    """Whether two notches face each other, and are deep and sharp."""
    chord = other.place - one.place or 1
    return bool(
        max(abs(np.angle([chord / one.inwards, -chord / other.inwards]))) < np.pi / 3
        and one.depth + other.depth > _NOTCH_DEPTHS * abs(chord)
        and min(one.depth, other.depth) > _SHALLOWER_NOTCH * abs(chord)
        and one.angle_deg + other.angle_deg < 2 * _BLUNTEST_NOTCHES_DEG
    )


def _notches(points: np.ndarray) -> list[_Notch]:
    plane = points[:, 0] + 1j * points[:, 1]
    corners = np.sort(cv2.convexHull(points, returnPoints=False).ravel())
    size = diameter_px(points)
    arm = max(2, round(size / 10))
    notches = []
    for start, stop in zip(corners, [*corners[1:], corners[0] + len(points)], strict=True):
        bay = np.arange(start, stop + 1) % len(points)
        mouth = plane[bay[-1]] - plane[start] or 1
        depths = abs(((plane[bay] - plane[start]) / mouth).imag) * abs(mouth)
        if depths.max() > size / 30:
            tip = int(bay[depths.argmax()])
            beside = plane.take([tip - arm, tip + arm], mode="wrap")
            arms = np.exp(1j * np.angle(plane[tip] - beside))
            angle = abs(np.angle(arms[0] / arms[1], deg=True))
            notches.append(_Notch(tip, plane[tip], depths.max(), arms.sum() or 1, angle))
    return sorted(notches, key=lambda notch: notch.position)


@njit(cache=True, nogil=True)
def _lobes(
    depth: np.ndarray, order: np.ndarray, width: int, shallowest: float, neck: float
) -> np.ndarray:
    """Each pixel's peak, by a watershed from the deepest pixel down that merges slight peaks."""
    peak_of = np.full(len(depth), -1)
    steps = np.array([-1, 1, -width, width, -width - 1, -width + 1, width - 1, width + 1])
    for pixel in order:
        uphill, steepest = pixel, -1.0
        for side, step in enumerate(steps):
            rise = (depth[pixel + step] - depth[pixel]) / (1 if side < 4 else 2**0.5)
            if peak_of[pixel + step] >= 0 and rise > steepest:
                uphill, steepest = pixel + step, rise
        peak_of[pixel] = pixel if uphill == pixel else _peak(peak_of, uphill)
        for step in steps:
            if peak_of[pixel + step] < 0:
                continue
            lower, higher = _peak(peak_of, pixel), _peak(peak_of, pixel + step)
            if depth[lower] > depth[higher]:
                lower, higher = higher, lower
            if depth[pixel] > neck * depth[lower] or depth[lower] < shallowest:
                peak_of[lower] = higher
    for pixel in order:
        peak_of[pixel] = _peak(peak_of, pixel)
    return peak_of


@njit(cache=True, nogil=True)
def _peak(peak_of: np.ndarray, pixel: int) -> int:
    while peak_of[pixel] != pixel:
        peak_of[pixel] = peak_of[peak_of[pixel]]
        pixel = peak_of[pixel]
    return pixel
