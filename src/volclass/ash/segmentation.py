"""The outline of each grain on a scan, and of what is left out."""

from dataclasses import dataclass, field, replace
from itertools import compress

import cv2
import numpy as np

from volclass.ash.background import Blobs, trace
from volclass.ash.doubts import background_doubt, heap_doubt
from volclass.ash.masks import contrast, cropped, diameter_px, filled, outlines, thickness_px
from volclass.ash.touching import grains_in

_SAME_GRAIN = 0.55  # The overlap of two outlines' boxes, over the box round both.
_THINNEST = 0.12  # Of a typical grain. What is thinner is a short scratch, or a fibre.


@dataclass(frozen=True)
class Segmentation:
    """Outlines in the picture's own pixels. Whole grains run from top to bottom."""

    whole: list[np.ndarray]
    cut: list[np.ndarray]
    """Grains that the edge of the picture, or of its field of view, cuts."""
    specks: int
    """How many things were too small to be a grain."""
    marks: list[np.ndarray] = field(default_factory=list)
    """Captions, scale bars, rulers and scratches."""
    view: np.ndarray | None = None
    """The field of view, if the picture has margins."""
    doubt: str = ""
    """Why these outlines should not be counted, if so."""

    def drawn_as(self, earlier: "Segmentation") -> "Segmentation":
        """With the `earlier` outline of each grain that both found."""
        boxes = np.array([_corners(outline) for outline in earlier.whole]).reshape(-1, 2, 2)
        whole = []
        for outline in self.whole:
            start, stop = _corners(outline)
            shared = (np.minimum(boxes[:, 1], stop) - np.maximum(boxes[:, 0], start)).clip(0)
            around = np.maximum(boxes[:, 1], stop) - np.minimum(boxes[:, 0], start)
            same = np.flatnonzero(shared.prod(axis=1) > _SAME_GRAIN * around.prod(axis=1))
            whole.append(earlier.whole[same[0]] if len(same) else outline)
        return replace(self, whole=_from_the_top(whole))


def segment(blobs: Blobs, smallest_px: float | None = None) -> Segmentation:
    """Part the grains that touch, and set aside dust and what the edge cuts."""

    def enlarged(small: list[np.ndarray]) -> list[np.ndarray]:
        return [(outline / blobs.scale).astype(np.int32) for outline in small]

    large = blobs.grain_sized(smallest_px)
    parted = [grains_in(blobs, outline) for outline in large]
    grains = [g for parts in parted for g in parts if blobs.released or not _is_smudge(blobs, g)]
    traced = [trace(blobs, grain, blobs.pixels)[0] for grain in grains if not blobs.is_cut(grain)]
    # A blob is drawn generously, so some dust shows for what it is only now.
    smallest = 0 if blobs.released else 0.8 * blobs.dust_px(smallest_px)
    sized = [grain for grain in traced if diameter_px(grain) >= smallest]
    thinnest = 0 if blobs.released else min(smallest, _THINNEST * blobs.typical_px / blobs.scale)
    is_line = [thickness_px(filled(grain)) < thinnest for grain in sized]
    return Segmentation(
        _from_the_top([grain for grain, line in zip(sized, is_line, strict=True) if not line]),
        enlarged([grain for grain in grains if blobs.is_cut(grain)]),
        len(blobs.outlines) - len(large) + len(traced) - len(sized),
        [*enlarged(blobs.marks), *compress(sized, is_line)],
        None if blobs.view is None else enlarged(outlines(blobs.view))[0],
        background_doubt(blobs)
        or heap_doubt(grains, [part for parts in parted if parts[1:] for part in parts]),
    )


def _from_the_top(grains: list[np.ndarray]) -> list[np.ndarray]:
    return sorted(grains, key=lambda outline: tuple(cv2.boundingRect(outline)[1::-1]))


def _corners(outline: np.ndarray) -> np.ndarray:
    return np.array([outline.min(axis=(0, 1)), outline.max(axis=(0, 1)) + 1], float)


def _is_smudge(blobs: Blobs, outline: np.ndarray) -> bool:
    """Small and hardly there, as the blocks of a compressed picture are."""
    if blobs.shrunk.shape[2] == 4 or diameter_px(outline) > 0.5 * blobs.typical_px:
        return False
    difference = contrast(cropped(blobs.shrunk, outline), cropped(blobs.background, outline))
    return bool(np.quantile(difference[filled(outline) > 0], 0.75) < min(12, 3 * blobs.tolerance))
