"""One grain from any picture of it."""

from dataclasses import replace

import cv2
import numpy as np

from volclass.ash.blobs import Blobs, find_blobs, trace
from volclass.ash.masks import NO_GRAIN, cut_out, opaque, outlines
from volclass.ash.pictures import MAX_GRAIN_PIXELS, Picture, read_picture
from volclass.ash.preprocessing import DEFAULT_PREPROCESSING, Preprocessing
from volclass.core.errors import InputError

_MOSAIC_PIXELS = 1_000_000


def decode_grain(
    content: bytes, preprocessing: Preprocessing = DEFAULT_PREPROCESSING
) -> np.ndarray:
    return read_grain(content, preprocessing).pixels


def read_grain(content: bytes, preprocessing: Preprocessing) -> Picture:
    """The grain as uint8 RGBA, cropped to it, with its mask (0 or 255) as alpha.

    The picture is a cut-out, or shows one grain on a plain ground.
    """
    picture = read_picture(content, MAX_GRAIN_PIXELS, preprocessing)
    found = grain_or_scan(picture.pixels)
    if isinstance(found, Blobs):
        raise InputError(
            "The picture shows several grains. Cut them out with `volclass ash segment`."
        )
    return replace(picture, pixels=found)


def grain_or_scan(pixels: np.ndarray) -> np.ndarray | Blobs:
    """The cut-out of a picture's one grain, or what it shows if that is more."""
    if shown := _shown_by_alpha(pixels):
        return find_blobs(pixels) if _several(shown, 1) else cut_out(pixels, shown[0])
    blobs = find_blobs(np.ascontiguousarray(pixels[..., :3]))
    if not (large := blobs.grain_sized()):
        raise InputError(NO_GRAIN)
    if _several([large[0], *(blob for blob in large[1:] if not blobs.is_cut(blob))], 1 / 3):
        return blobs
    return cut_out(blobs.pixels, trace(blobs, large[0], blobs.pixels)[0])


def scan_blobs(pixels: np.ndarray) -> Blobs:
    return find_blobs(pixels if _shown_by_alpha(pixels) else np.ascontiguousarray(pixels[..., :3]))


def _shown_by_alpha(pixels: np.ndarray) -> list[np.ndarray]:
    """The outlines in the alpha channel, unless it only marks the margin of a stitched scan."""
    if pixels.shape[2] < 4:
        return []
    mask = opaque(pixels)
    if not (covered := cv2.countNonZero(mask) / mask.size):
        raise InputError(NO_GRAIN)
    return [] if covered == 1 or (covered > 0.9 and mask.size > _MOSAIC_PIXELS) else outlines(mask)


def _several(found: list[np.ndarray], share: float) -> bool:
    """Whether the others add up to more than a `share` of the first."""
    first, *others = map(cv2.contourArea, found)
    return sum(area for area in others if area > first / 400) > share * first
