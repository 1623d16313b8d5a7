"""Finding the grains, and clumps of them, on a picture of any magnification."""

import math
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from volclass.ash.background import GRAIN_PX, SMALLEST_GRAIN_PX, Blobs, blobs_at
from volclass.ash.doubts import background_doubt
from volclass.ash.field_of_view import field_of_view
from volclass.ash.fringes import (
    with_clear_parts,
    without_halos,
    without_hard_shadows,
    without_shadows,
)
from volclass.ash.marks import without_captions, without_scratches
from volclass.ash.masks import (
    NO_GRAIN,
    contrast,
    dilated,
    opened,
    picture_edge,
    slopes,
    solidity,
    touching,
)
from volclass.core.errors import InputError

_FIRST_LOOK_PIXELS = 1_000_000
_MOST_WORKING_PIXELS = 16_000_000
_MANY_GRAINS = 10


def find_blobs(pixels: np.ndarray) -> Blobs:
    """In RGB the background is worked out; in RGBA it is what is transparent."""
    if pixels.shape[2] == 4:
        return _at_grain_scale(pixels, lambda scale: blobs_at(pixels, scale))
    view = field_of_view(pixels)

    def look(scale: float) -> Blobs:
        return blobs_at(pixels, scale, view)

    blobs = _at_grain_scale(pixels, look, lambda first: without_captions(without_halos(first)))
    if filling := _filling_grain(blobs):
        return filling
    blobs = without_hard_shadows(without_shadows(with_clear_parts(blobs)))
    blobs = without_captions(without_halos(blobs))
    return without_scratches(blobs, blobs.typical_px)


def released_blobs(pixels: np.ndarray) -> Blobs:
    """As preprocessing version 1 finds them."""
    return _at_grain_scale(pixels, lambda scale: blobs_at(pixels, scale, released=True))


def _at_grain_scale(
    pixels: np.ndarray,
    look: Callable[[float], Blobs],
    cleaned: Callable[[Blobs], Blobs] = lambda blobs: blobs,
) -> Blobs:
    """A first look tells how large the grains are, so that one set of sizes serves all."""
    if min(pixels.shape[:2]) < SMALLEST_GRAIN_PX:
        raise InputError(NO_GRAIN)
    area = pixels.shape[0] * pixels.shape[1]
    finest = min(1, math.sqrt(_MOST_WORKING_PIXELS / area))
    first = look(min(1, max(finest / 2, math.sqrt(_FIRST_LOOK_PIXELS / area))))
    scale = min(finest, first.scale * GRAIN_PX / cleaned(first).typical_px)
    return first if 0.9 < scale / first.scale < 1.1 else look(scale)


def _filling_grain(blobs: Blobs) -> Blobs | None:
    """One grain, cropped so tightly that only the corners show the background."""
    is_clear = _along_edge(blobs.bare) > 0.8 and blobs.grain_sized() and not background_doubt(blobs)
    if is_clear or blobs.view is not None:
        return None
    seen, blobs = blobs, blobs_at(blobs.pixels, min(1, 1.3 * GRAIN_PX / max(blobs.pixels.shape)))
    corners = cv2.blur(blobs.shrunk, (3, 3))[[0, -1]][:, [0, -1]].reshape(4, 3).astype(np.float32)
    apart = abs(corners - corners[:, None]).max(axis=2)
    usual = apart[np.sort(apart, axis=1)[:, 2].argmin()]
    if (bare_corners := usual < 25).sum() < 2:
        return None
    corners[~bare_corners] = np.median(corners[bare_corners], axis=0)
    if _is_slide(seen, corners):
        return None
    rows, columns = (np.linspace([1, 0], [0, 1], side) for side in blobs.mask.shape)
    plain = np.einsum("ya,xb,abc->yxc", rows, columns, corners.reshape(2, 2, 3)).astype(np.float32)
    difference = contrast(cv2.GaussianBlur(blobs.shrunk.astype(np.float32), (3, 3), 0), plain)
    tolerance = float(np.clip(np.median(difference) / 4, 3, 8))
    bare = touching(opened(np.uint8(255) * (difference < tolerance), 1), picture_edge(plain))
    found = replace(blobs, tolerance=tolerance, gaps=bare > 0).on(bare)
    if not (bare.any() and found.outlines):
        return None
    grain = found.outlines[0]
    spans = (np.array(cv2.boundingRect(grain)[2:]) > 0.8 * np.array(bare.shape[::-1])).all()
    # Unlike a pile, one grain touches each side about once, and does not follow it far.
    compact = solidity(grain) > (0.75 if _along_edge(bare) > 0.5 else 0.96)
    pockets = cv2.connectedComponents(opened(bare, 1))[0] - 1
    # Unlike the light that fades towards a picture's corners, it has an edge.
    slope = cv2.magnitude(*slopes(difference))[dilated(bare, 3) > bare]
    has_edge = slope.size and np.quantile(slope, 0.75) > 1
    is_one = spans and compact and has_edge and pockets <= 6 and _along_edge(bare) > 0.1
    return replace(found, fills=True) if is_one else None


def _is_slide(blobs: Blobs, corners: np.ndarray) -> bool:
    """Whether many grains lie on the corners' colour. Shrunk, they would merge into one."""
    if len(blobs.grain_sized()) < _MANY_GRAINS or blobs.bare.mean() < 255 * 0.2:
        return False
    colour = cv2.mean(blobs.shrunk, blobs.bare)[:3]
    return bool(abs(corners - colour).max(axis=1).min() < 2 * blobs.tolerance)


def _along_edge(mask: np.ndarray) -> float:
    """The share of the picture's edge that the mask covers."""
    return float(mask[picture_edge(mask)].mean() / 255)
