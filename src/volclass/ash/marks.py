"""Things on a scan that are no grains: captions, scale bars, rulers, scratches and fibres."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from volclass.ash.background import GRAIN_PX, Blobs
from volclass.ash.masks import (
    closed,
    contrast,
    cropped,
    diameter_px,
    dilated,
    drawn,
    eroded,
    filled,
    opened,
    outlines,
    thickness_px,
    touching,
)
from volclass.ash.pictures import resized

_FAINTEST_INK = 50
_LARGEST_LETTER_PX = 120
"""A thing that is broader is shrunk to this before it is judged."""


@dataclass(frozen=True, eq=False)
class _Ink:
    """A blob in one even colour."""

    outline: np.ndarray
    colour: np.ndarray
    pen_px: float
    """The width of its strokes, at the working scale."""
    letters: int
    """How many of its pieces are bent strokes of one width."""
    is_bar: bool
    is_box: bool
    """Whether it is an exactly level rectangle, as a short scale bar is, and a crystal may be."""

    def matches(self, other: "_Ink") -> bool:
        return bool(abs(self.colour - other.colour).max() < 70)

    def is_beside(self, other: "_Ink") -> bool:
        return self.matches(other) and _are_near(self.outline, other.outline)

    def could_write(self, other: "_Ink") -> bool:
        return other.is_box or other.pen_px < (4 if other.letters else 1.6) * self.pen_px


def without_captions(blobs: Blobs) -> Blobs:
    """Text, scale bars, rulers and labels become `marks`.

    A thin shard of even colour can look like one letter, so a letter needs company.
    """
    inks = [ink for outline in blobs.outlines if (ink := _ink(blobs, outline))]
    letters = [ink for ink in inks if ink.letters]
    found = [
        ink
        for ink in inks
        if ink.is_bar or ink.letters > 1 or (ink.letters and _has_company(ink, letters))
    ]
    others = [ink for ink in inks if ink not in found]
    for mark in found:  # It grows: dots, dashes and single digits go with their neighbours.
        joining = [ink for ink in others if mark.is_beside(ink) and mark.could_write(ink)]
        found += [replace(ink, colour=mark.colour, pen_px=mark.pen_px) for ink in joining]
        others = [ink for ink in others if ink not in joining]
    marks = {id(ink.outline): ink.outline for ink in found}
    marks |= {id(outline): outline for outline in _overlaid(blobs, [*marks.values()])}
    marks |= {id(outline): outline for outline in blobs.outlines if _is_label(blobs, outline)}
    if not marks:
        return blobs
    mask = blobs.mask & ~dilated(drawn([*marks.values()], blobs.mask), 1)
    return replace(blobs, mask=mask, marks=[*blobs.marks, *marks.values()])


def without_scratches(blobs: Blobs, grain_px: float) -> Blobs:
    """Long, thin lines become `marks`, and the background that they enclose is opened."""
    size = min(1, grain_px / GRAIN_PX)
    without_lines = cv2.medianBlur(blobs.shrunk, 5 + 2 * round(6 * size))
    difference = contrast(blobs.shrunk, blobs.background)
    nearby = cv2.dilate(difference, np.ones((9, 9)))
    left = contrast(without_lines, blobs.background)
    thin = np.uint8(255) * (left <= np.maximum(1.5 * blobs.tolerance, nearby // 4))
    bare, scratches = blobs.bare, np.zeros_like(blobs.mask)
    for _ in range(4):
        between = closed(bare, 8) & thin & blobs.mask
        lines = [line for line in outlines(opened(between, 1)) if _is_line(line, between, size)]
        if not (new := drawn(lines, bare) & between & ~scratches).any():
            break
        scratches |= new
        cells = opened(np.uint8(255) * blobs.gaps, 3)
        bare = bare | touching(cells, dilated(scratches, 12))
    if not scratches.any():
        return blobs
    beside = dilated(scratches, 15)
    cleared = closed(bare | scratches, 6) & thin & beside
    mask = blobs.mask & ~(cleared | scratches | bare & ~blobs.bare)
    for knot in outlines(touching(mask, dilated(scratches, 4))):
        inside = cropped(difference, knot)[filled(knot) > 0]
        is_faint = diameter_px(knot) < grain_px / 2 and np.median(inside) < 0.4 * inside.max()
        if is_faint or thickness_px(filled(knot)) < grain_px / 3:
            cv2.drawContours(mask, [knot], 0, 0, cv2.FILLED)  # Where scratches cross.
    return replace(blobs, mask=mask, bare=bare, marks=[*blobs.marks, *outlines(scratches)])


def _are_near(one: np.ndarray, other: np.ndarray) -> bool:
    """About as near as the words or lines of a caption."""
    boxes = np.array([cv2.boundingRect(outline) for outline in (one, other)])
    apart = boxes[:, :2].max(axis=0) - (boxes[:, :2] + boxes[:, 2:]).min(axis=0)
    return bool(apart.max() < 2 * boxes[:, 2:].min(axis=1).max())


def _overlaid(blobs: Blobs, marks: list[np.ndarray]) -> list[np.ndarray]:
    """Bars in a pure colour, and strokes in one beside any mark.

    That finds print which is pale, or has a rim or a shadow, and so is not in one ink.
    """
    found, strokes = [], []
    for outline in blobs.outlines:
        pixels, inside = cropped(blobs.shrunk, outline), filled(outline) > 0
        pure = inside & (np.minimum(pixels, ~pixels).max(axis=2) < 12) & (pixels.max(axis=2) > 128)
        pure &= contrast(pixels, cropped(blobs.background, outline)) > 20
        if pure.sum() < 0.1 * inside.sum():
            continue
        if _is_bar(cropped(paint := np.uint8(255) * pure, paint)):
            found.append(outline)
        elif thickness_px(paint) < 0.4 * min(paint.shape):
            strokes.append(outline)
    near = [*marks, *found]
    while near := [stroke for stroke in strokes if any(_are_near(stroke, mark) for mark in near)]:
        found += near
        strokes = [stroke for stroke in strokes if not any(stroke is mark for mark in near)]
    return found


def _is_line(outline: np.ndarray, mask: np.ndarray, size: float) -> bool:
    span = math.hypot(*cv2.boundingRect(outline)[2:])
    area = cv2.countNonZero(cropped(mask, outline) & filled(outline))
    return bool(span > 15 + 30 * size and span**2 > 4 * area)


def _has_company(letter: _Ink, letters: list[_Ink]) -> bool:
    """A neighbour in its line, or two others of its size anywhere, as a ruler's digits have."""
    _, top, _, height = cv2.boundingRect(letter.outline)
    same_size = 0
    for other in letters:
        if (
            other is letter
            or not letter.matches(other)
            or not 2 / 3 < letter.pen_px / other.pen_px < 1.5
        ):
            continue
        _, other_top, _, other_height = cv2.boundingRect(other.outline)
        level = min(abs(top - other_top), abs(top + height - other_top - other_height))
        if letter.is_beside(other) and level < 0.3 * max(height, other_height):
            return True
        same_size += abs(height - other_height) < 0.1 * height
    return same_size > 1


def _ink(blobs: Blobs, outline: np.ndarray) -> _Ink | None:
    box = np.array(cv2.boundingRect(outline))
    left, top, width, height = np.rint(box / blobs.scale).astype(int)
    zoom = min(1, _LARGEST_LETTER_PX / min(width, height))
    pixels = resized(blobs.pixels[top : top + height, left : left + width], zoom)
    size = pixels.shape[1::-1]
    difference = contrast(pixels, cv2.resize(cropped(blobs.background, outline), size))
    difference[cv2.resize(filled(outline), size) == 0] = 0
    if (level := float(difference.max())) < _FAINTEST_INK:
        return None
    ink = np.uint8(255) * (difference > level / 2)
    # Print has two tones: it is even along the middle of its strokes, and bare beside them.
    depth = cv2.distanceTransform(np.pad(ink, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    middle = (depth >= cv2.dilate(depth, np.ones((3, 3)))) & (depth >= depth.max() / 2)
    beside = (difference > level / 6) & (dilated(ink, 2) == 0)
    uneven = 0.35 if depth.max() < 3 else 0.15  # A thin stroke does not reach the ink's full tone.
    if (
        np.quantile(difference[middle], 0.2) < (1 - uneven) * level
        or beside.sum() > 0.05 * ink.sum() / 255
    ):
        return None
    pieces = outlines(ink)
    largest = cropped(ink, pieces[0])
    is_bar, is_box = _is_bar(largest), largest.mean() > 0.97 * 255
    shapes = [cropped(ink, piece) & filled(piece) for piece in pieces[:10]]
    # The sliver beyond a dark grain's pale rim is bent like a letter, but tiny beside the grain.
    least_px = 0 if is_bar or is_box else 0.1 * cv2.countNonZero(shapes[0])
    letters = sum(_is_stroke(shape) for shape in shapes if cv2.countNonZero(shape) >= least_px)
    pen_px = 2 * float(depth.max()) * blobs.scale / zoom
    colour = np.median(pixels[middle], axis=0)
    return _Ink(outline, colour, pen_px, letters, is_bar, is_box)


def _is_stroke(piece: np.ndarray) -> bool:
    """Whether it could be drawn with one pen, in a bent line several times the pen's width."""
    if cv2.countNonZero(piece) > 0.85 * cv2.contourArea(cv2.convexHull(cv2.findNonZero(piece))):
        return False
    found, _ = cv2.findContours(piece, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    length = sum(cv2.arcLength(contour, True) for contour in found) / 2
    width = cv2.countNonZero(piece) / max(length, 1)
    return length > max(8, 5.5 * width) and thickness_px(piece) < 2 * width + 1


def _is_bar(piece: np.ndarray) -> bool:
    """Whether it is an exactly level or upright line, with or without ticks."""
    along = piece if piece.shape[1] > piece.shape[0] else piece.T
    share = (along > 0).mean(axis=1)
    line = (share > 0.95).sum()
    return bool(
        line and along.shape[1] > max(20, 4 * line) and ((share > 0.3) & (share <= 0.95)).sum() <= 2
    )


def _is_label(blobs: Blobs, outline: np.ndarray) -> bool:
    """Whether it is a rectangle with print on it, as a ruler or a caption's box is."""
    width, length = sorted(cv2.minAreaRect(outline)[1])
    if length < 30 or cv2.contourArea(outline) < 0.92 * width * length:
        return False
    face = eroded(np.pad(filled(outline), 1), 4)[1:-1, 1:-1] > 0
    if not face.any():
        return False
    pixels = cropped(blobs.shrunk, outline)
    difference = abs(pixels - np.median(pixels[face], axis=0)).max(axis=2)
    printed = np.uint8(255) * ((difference > 30) & face)
    return bool(np.median(difference[face]) < 6 and len(outlines(printed)) >= 2)
