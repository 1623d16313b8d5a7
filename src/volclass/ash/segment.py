"""The outline of each grain on a scan."""

from dataclasses import dataclass

import cv2
import numpy as np

from volclass.ash.blobs import Blobs, trace
from volclass.ash.masks import diameter_px, filled
from volclass.ash.touching import split_touching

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
    left, top, width, height = cv2.boundingRect(outline)
    mask = filled(outline)
    if diameter_px(outline) > 1.3 * blobs.typical_px:  # In one grain, such a gap is a clear patch.
        gaps = blobs.foreground.gaps[top : top + height, left : left + width]
        mask[gaps & (cv2.erode(mask, np.ones((3, 3))) > 0)] = 0
    return [part + np.array([left, top], np.int32) for part in split_touching(mask, smallest_px)]
