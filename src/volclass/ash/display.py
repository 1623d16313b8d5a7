"""Grains as people see them: all at one size, on one neutral ground."""

import numpy as np

from volclass.ash.pictures import resized

_GROUND = 176
_FILL = 0.92


def portrait(rgba: np.ndarray, side_px: int) -> np.ndarray:
    """An RGB square that the grain nearly fills."""
    grounded = np.where(rgba[..., 3:] > 0, rgba[..., :3], np.uint8(_GROUND))
    grain = resized(grounded, _FILL * side_px / max(rgba.shape[:2]))
    square = np.full((side_px, side_px, 3), _GROUND, np.uint8)
    top, left = ((side_px - side) // 2 for side in grain.shape[:2])
    square[top : top + grain.shape[0], left : left + grain.shape[1]] = grain
    return square
