"""Signs that a picture's outlines are wrong, so that no count should be made from them."""

from collections.abc import Sequence

import cv2
import numpy as np

from volclass.ash.background import GRAIN_PX, Blobs
from volclass.ash.masks import contrast, diameter_px, filled, outlines, solidity
from volclass.ash.pictures import resized
from volclass.ash.touching import notches

_SPREAD_THEM = "Spread the grains in one layer on a plain background, so that few touch."
_ROUGH, _TOO_ROUGH = 10, 40  # Tolerances in grey levels. A plain background's is 3 to 8.
_PATCHY = 6  # Grey levels by which a background differs from its surroundings, on average.
_LEAST_BARE = 0.02
# An outline's length over its hull's. Of 506 real cut-outs, 2% pass 1.18 and none 1.4.
_LOBED, _SURELY_LOBED = 1.2, 1.4
_MOST_IN_HEAPS, _MOST_IN_CROWD = 0.4, 0.2  # Of the area of all grains.
_FEW, _CROWD = 4, 10  # Grains that touch.
_CLUMPED = 0.9  # A solidity. Of real cut-outs, 19 in 20 have more.


def background_doubt(blobs: Blobs) -> str:
    """Why the grains cannot be told from their background, or ""."""
    if blobs.shrunk.shape[2] == 4 or blobs.fills or not _is_hidden(blobs):
        return ""
    return (
        "No plain background shows around the grains: they are piled up or fill the picture, or "
        f"the background is patterned. {_SPREAD_THEM}"
    )


def heap_doubt(grains: Sequence[np.ndarray], touching: Sequence[np.ndarray]) -> str:
    """Why these outlines, already parted where they can be, are not single grains, or "".

    Those that were `touching` others are held to more, since a large one may well be several.
    """
    areas = np.array([cv2.contourArea(grain) for grain in grains])
    suspects, in_heaps = set(map(id, touching if len(touching) >= _FEW else [])), 0.0
    is_lobed = np.array([solidity(grain) < _CLUMPED for grain in grains], bool)
    usual = 0 if is_lobed.all() else np.median(areas[~is_lobed])
    for rank, at in enumerate(np.argsort(-areas)):
        grain = grains[at]
        is_clump = id(grain) in suspects and is_lobed[at] and areas[at] > 1.5 * usual
        in_heaps += areas[at] * (is_clump or (rank < 50 and is_heap(grain, np.delete(areas, at))))
    if in_heaps <= (_MOST_IN_CROWD if len(touching) > _CROWD else _MOST_IN_HEAPS) * areas.sum():
        return ""
    return (
        f"The grains seem to be piled up: {in_heaps / areas.sum():.0%} of their area is in clumps "
        f"that cannot be parted. {_SPREAD_THEM}"
    )


def is_heap(outline: np.ndarray, other_areas: np.ndarray) -> bool:
    """Whether it has more lobes than a grain has, or many and only far smaller neighbours."""
    if (zoom := GRAIN_PX / max(diameter_px(outline), 1)) > 2:
        return False
    small = cv2.resize(filled(outline), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    if not (found := outlines(np.uint8(255) * (small > 127))):
        return False
    length = cv2.arcLength(found[0], True) / cv2.arcLength(cv2.convexHull(found[0]), True)
    towers = len(other_areas) and cv2.contourArea(outline) > 9 * np.median(other_areas)
    least_length, least_notches = (_LOBED, 4) if towers else (_SURELY_LOBED, 7)
    return length > least_length and len(notches(found[0][:, 0])) >= least_notches


def _is_hidden(blobs: Blobs) -> bool:
    """With too little background to measure, the grains' own texture passes for its noise."""
    if blobs.tolerance > _TOO_ROUGH or blobs.bare.mean() < 255 * _LEAST_BARE:
        return True
    if blobs.tolerance < _ROUGH or not blobs.mask.any():
        return False
    coarse = resized(blobs.background, min(1, 200 / max(blobs.mask.shape)))
    patchiness = contrast(coarse, cv2.medianBlur(coarse, 41)).mean()
    difference = contrast(blobs.shrunk, blobs.background)[blobs.mask > 0]
    return bool(patchiness > _PATCHY or np.median(difference) < 2 * blobs.tolerance)
