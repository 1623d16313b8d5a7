"""Parting grains that touch, at a neck or between two notches."""

from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np

from volclass.ash.background import Blobs, softened, trace
from volclass.ash.masks import (
    cropped,
    diameter_px,
    dilated,
    disc,
    drawn,
    filled,
    outlines,
    slopes,
    solidity,
)

# A neck parts two lobes if it is narrower than this share of the thinner one.
_NECK = 0.75
# Where grains meet along a side, a notch lies at each end of it. As shares of that side's length:
_NOTCH_DEPTHS = 0.3
_SHALLOWER_NOTCH = 0.07
_BLUNTEST_NOTCHES_DEG = 120
_WIDE_CONTACT = 0.58  # Of the smaller part's diameter.
_SMALLEST_PART = 0.2  # Of the typical grain's diameter; less is a knob on a grain.


def grains_in(blobs: Blobs, rough: np.ndarray) -> list[np.ndarray]:
    """The outline of each grain in a blob, at the working scale."""
    smallest = _SMALLEST_PART * blobs.typical_px
    pieces = [piece for piece in trace(blobs, rough, blobs.shrunk) if diameter_px(piece) > smallest]
    parts = [part for piece in pieces for part in _split(blobs, piece, smallest)]
    parts = [part for part in parts if diameter_px(part) > smallest]
    if not blobs.released:
        parts = [] if _is_hollow(blobs, rough, parts) else _rejoined(blobs, parts)
    return parts if len(parts) > 1 else [rough]


def _is_hollow(blobs: Blobs, rough: np.ndarray, parts: list[np.ndarray]) -> bool:
    """Whether the parts are the rim and the patches of one grain in the background's colour."""
    is_compact = diameter_px(rough) < 1.5 * blobs.typical_px and solidity(rough) > 0.88
    return is_compact and any(solidity(part) < 0.7 for part in parts)


def _rejoined(blobs: Blobs, parts: list[np.ndarray]) -> list[np.ndarray]:
    """A ragged outline has notches of its own, so a wide contact must also show as a line."""
    if len(parts) < 2 or blobs.shrunk.shape[2] == 4:
        return parts
    boxes = np.array([cv2.boundingRect(part) for part in parts])
    starts, stops = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    near = ((starts[:, None] <= stops) & (starts <= stops[:, None])).all(axis=2)
    owner, parts = list(range(len(parts))), list(parts)
    for pair in np.argwhere(np.triu(near, 1)):
        one, other = (owner[number] for number in pair)
        if one != other and (whole := _as_one(blobs, parts[one], parts[other])) is not None:
            parts[one], owner = whole, [one if number == other else number for number in owner]
    return [parts[number] for number in sorted(set(owner))]


def _as_one(blobs: Blobs, one: np.ndarray, other: np.ndarray) -> np.ndarray | None:
    both = np.vstack([one, other])
    corner, pixels = both.min(axis=(0, 1)), cropped(blobs.shrunk, both)
    first, second = (drawn([part - corner], pixels) for part in (one, other))
    contact = (dilated(first, 1) & dilated(second, 1)) > 0
    inner = cv2.erode(first | second, disc(3), borderType=cv2.BORDER_CONSTANT, borderValue=0) > 0
    if not (contact & inner).any():
        return None
    width = np.hypot(*np.ptp(np.nonzero(contact), axis=1)) / min(map(diameter_px, (one, other)))
    if width < _WIDE_CONTACT:
        return None
    slope = dilated(cv2.magnitude(*slopes(softened(pixels))), 2)
    line, texture = np.median(slope[contact & inner]), np.median(slope[inner])
    edge = np.median(slope[((first | second) > 0) & ~inner])
    if edge < 4 * blobs.tolerance:
        is_one = line < (1.6 if width < 0.95 else 2.5) * texture
    else:  # Notches in a crisp outline are real, and two flat grains may meet with no line.
        is_one = width > 0.75 and blobs.tolerance / 2 < texture and line < 1.4 * texture
    return outlines(first | second)[0] + corner if is_one else None


def _split(blobs: Blobs, outline: np.ndarray, smallest_px: float) -> list[np.ndarray]:
    mask, corner = filled(outline), outline.min(axis=(0, 1))
    if diameter_px(outline) > 1.3 * blobs.typical_px:  # In one grain, such a gap is a clear patch.
        mask[cropped(blobs.gaps, outline) & (cv2.erode(mask, np.ones((3, 3))) > 0)] = 0
    return [part + corner for part in _split_touching(mask, smallest_px)]


def _split_touching(mask: np.ndarray, smallest_px: float) -> list[np.ndarray]:
    """The outline of each grain in `mask`. No part thinner than `smallest_px` is split off."""
    depth = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    inside = np.flatnonzero(depth)
    peaks = _lobes(depth, smallest_px / 2)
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
    pairs = [pair for pair in combinations(notches(outline[:, 0]), 2) if _mark_a_contact(*pair)]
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


def notches(points: np.ndarray) -> list[_Notch]:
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


def _lobes(depth: np.ndarray, shallowest: float) -> np.ndarray:
    """The peak of each pixel above 0, by a watershed that merges slight peaks."""
    width, depth = depth.shape[1], depth.ravel()
    inside = np.flatnonzero(depth)
    order = inside[np.argsort(-depth[inside], kind="stable")]
    # From here a pixel goes by its rank, the deepest first.
    own, rank, height = np.arange(len(order)), np.full(len(depth), len(order)), depth[order]
    rank[order] = own
    around = order[:, None] + [-1, 1, -width, width, -width - 1, -width + 1, width - 1, width + 1]
    neighbours = rank[around]
    above = neighbours < own[:, None]
    rise = np.where(above, (depth[around] - height[:, None]) / np.repeat([1, 2**0.5], 4), -1)
    peak = np.where(above.any(axis=1), neighbours[own, rise.argmax(axis=1)], own)
    while (peak != (further := peak[peak])).any():
        peak = further
    passes, sides = np.nonzero(above & (peak.take(neighbours, mode="clip") != peak[:, None]))
    pairs = peak[passes] * len(own) + peak[neighbours[passes, sides]]
    merged = own.copy()
    for highest in np.sort(np.unique(pairs, return_index=True)[1]):
        lower, higher = (_root(merged, end) for end in divmod(pairs[highest], len(own)))
        if height[lower] > height[higher]:
            lower, higher = higher, lower
        if height[passes[highest]] > _NECK * float(height[lower]) or height[lower] < shallowest:
            merged[lower] = higher
    while (merged != (further := merged[merged])).any():
        merged = further
    return order[merged[peak]][rank[inside]]


def _root(merged: np.ndarray, peak: int) -> int:
    while merged[peak] != peak:
        peak = merged[peak]
    return peak
