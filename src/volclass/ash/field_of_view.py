"""The part of a picture that shows the slide, within margins, an eyepiece's field or a dish.

No grain's outline is a true circle or has only straight sides at right angles, but a field's is.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from volclass.ash.masks import (
    contrast,
    dilated,
    eroded,
    opened,
    outlines,
    slopes,
    touching,
)
from volclass.ash.pictures import resized

_SIDE_PX = 500
_SMALLEST_SIDE_PX = 150
_SAME_COLOUR = 12
_SMALLEST_FIELD = 0.06  # Of the picture.
_LONGEST_FIELD = 3.5  # For its width. A glass slide is 3, and a ruler more.
_MOST_MARGINS = 3


def field_of_view(rgb: np.ndarray) -> np.ndarray | None:
    """255 within the field, on a smaller copy of the picture. None if there are no margins."""
    step = max(1, max(rgb.shape) // (4 * _SIDE_PX))
    small = resized(rgb[::step, ::step], min(1, step * _SIDE_PX / max(rgb.shape)))
    if min(small.shape[:2]) < _SMALLEST_SIDE_PX:
        return None
    view = np.full(small.shape[:2], 255, np.uint8)
    for _ in range(_MOST_MARGINS):
        inner = next((f for f in _candidates(small, view) if _is_field(small, view, f)), None)
        if inner is None:
            break
        view = _without_fade(small, inner)
    return None if view.all() else view


def is_regular(outline: np.ndarray, rim: np.ndarray) -> bool:
    """Whether it is a circle or a rectangle, apart from where it runs along the `rim`."""
    points = outline[:, 0]
    on_rim = rim[points[:, 1], points[:, 0]] > 0
    if (~on_rim).sum() < min(rim.shape) / 2:
        return False
    free = points[~on_rim].astype(float)
    fit = np.linalg.lstsq(np.column_stack([2 * free, np.ones(len(free))]), (free**2).sum(axis=1))[0]
    radii = np.hypot(*(free - fit[:2]).T)
    if radii.mean() < max(rim.shape) and radii.std() < 0.01 * radii.mean():
        return True
    corners = cv2.approxPolyDP(outline, max(rim.shape) / 250, True)[:, 0]
    sides = np.roll(corners, -1, axis=0) - corners
    middles = corners + sides // 2
    plane = (sides @ [1, 1j])[rim[middles[:, 1], middles[:, 0]] == 0]
    # Four times the angle is the same for all sides of a rectangle.
    return bool(abs((abs(plane) * np.exp(4j * np.angle(plane))).sum()) > 0.95 * abs(plane).sum())


def _rim(view: np.ndarray) -> np.ndarray:
    return ~eroded(np.pad(view, 1), 2)[1:-1, 1:-1]


def _candidates(small: np.ndarray, view: np.ndarray) -> Iterator[np.ndarray]:
    """What a colour along the edge surrounds; then, for any other surround, a smooth region."""
    plain, rim = cv2.medianBlur(small, 7), _rim(view) & view
    colours = plain[rim > 0]
    for _ in range(_MOST_MARGINS):
        if len(colours) < 0.08 * cv2.countNonZero(rim):
            break
        keys = (colours // 16) @ [256, 16, 1]
        colour = np.median(colours[keys == np.bincount(keys).argmax()], axis=0)
        alike = cv2.inRange(plain, colour - _SAME_COLOUR, colour + _SAME_COLOUR) & view
        yield from _hull(opened(view & ~touching(alike, rim), 3))
        colours = colours[abs(colours - colour).max(axis=1) > _SAME_COLOUR]
    slope = cv2.magnitude(*slopes(cv2.GaussianBlur(small.astype(np.float32), (0, 0), 0.7)))
    smooth = np.uint8(255) * (slope < max(2.5, 4 * np.quantile(slope, 0.2))) & view
    _, regions, stats, _ = cv2.connectedComponentsWithStats(smooth, connectivity=4)
    for region in 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA])[:2]:
        yield from _hull(np.uint8(255) * (regions == region))


def _hull(mask: np.ndarray) -> Iterator[np.ndarray]:
    for outline in outlines(mask)[:1]:
        if cv2.contourArea(outline) > _SMALLEST_FIELD * mask.size:
            yield cv2.fillConvexPoly(np.zeros_like(mask), cv2.convexHull(outline), 255)


def _is_field(small: np.ndarray, view: np.ndarray, field: np.ndarray) -> bool:
    """Whether it is regular, ends in a step, and is a plain background with the grains on it."""
    if not is_regular(outline := outlines(field)[0], _rim(view)):
        return False
    inside, outside = eroded(field, 10), view & ~field
    edge = dilated(field, 3) & outside
    if not (inside.any() and edge.any()):
        return False
    lining = inside & dilated(edge, 16)
    colour = np.median(small[lining > 0], axis=0)
    unlike = abs(small - colour).max(axis=2) * (outside > 0)
    step = np.quantile(dilated(unlike, 2)[edge > 0], 0.2)
    surroundings = cv2.medianBlur(small, 61)
    difference = contrast(small, surroundings)
    things = np.uint8(255) * (difference > 15)
    held = cv2.countNonZero(things & inside)
    plain = max(np.quantile(difference[part > 0], 0.3) for part in (inside, lining)) <= 4
    if step < 20 or not plain or held < 0.001 * cv2.countNonZero(inside):
        return False
    beyond = opened(things & outside & ~dilated(field, 10), 2)
    if cv2.countNonZero(field) > 0.5 * cv2.countNonZero(view):
        # Past a seam or a ruler, the slide may go on with more grains.
        more_slide = eroded(cv2.inRange(surroundings, colour - 40, colour + 40), 10)
        return cv2.countNonZero(beyond & more_slide) < 0.01 * held
    width, length = sorted(cv2.minAreaRect(outline)[1])
    return held > cv2.countNonZero(beyond) and length < _LONGEST_FIELD * width


def _without_fade(small: np.ndarray, field: np.ndarray) -> np.ndarray:
    """An eyepiece's field is out of focus at its edge, and fades to black."""
    depth = cv2.distanceTransform(field, cv2.DIST_L2, 5)
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    rings = [grey[(depth > ring) & (depth <= ring + 1)] for ring in range(_SIDE_PX // 20)]
    levels = np.array([np.median(ring) for ring in rings if len(ring)])
    settled = np.flatnonzero(abs(levels[2:] - levels[:-2]) <= 3)
    return np.uint8(255) * (depth > 1 + (settled[0] if len(settled) else len(levels)))
