"""The grains in any picture: a cut-out, a single grain or a whole scan."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from threading import Lock

import cv2
import numpy as np

from volclass.ash.background import Blobs, find_blobs, trace
from volclass.ash.masks import NO_GRAIN, cut_out, opaque, outlines
from volclass.ash.pictures import (
    MAX_GRAIN_PIXELS,
    MAX_SCAN_PIXELS,
    NO_REMARKS,
    Picture,
    Remarks,
    check_header,
    read_picture,
)
from volclass.ash.scans import Scan, cut_scan
from volclass.ash.settings import DEFAULT_PREPROCESSING, Preprocessing
from volclass.ash.sources import Content, Source, picture_hash
from volclass.core.errors import InputError
from volclass.core.parallel import map_items

_MOSAIC_PIXELS = 1_000_000
_BATCH_FILES = 64
_BATCH_BYTES = 2**26
_LARGE_PIXELS = 16_000_000
_ONE_LARGE_PICTURE = Lock()


@dataclass(frozen=True)
class Reading:
    """What one picture shows."""

    image: Source
    grains: Sequence[np.ndarray] = ()
    content: str = ""
    scan: Scan | None = None
    problem: str = ""
    um_per_px: float | None = None
    remarks: Remarks = NO_REMARKS


def read_grains(
    images: Sequence[Source], preprocessing: Preprocessing, smallest_px: float | None
) -> Iterator[list[Reading]]:
    """In batches, so that memory does not grow with the number of files."""
    batch: list[Source] = []
    size = 0
    for number, image in enumerate(images, start=1):
        batch.append(image)
        size += image.size_bytes
        if len(batch) == _BATCH_FILES or size > _BATCH_BYTES or number == len(images):
            yield map_items(partial(_read, preprocessing, smallest_px), batch, "Reading")
            batch, size = [], 0


def decode_grain(
    content: Content, preprocessing: Preprocessing = DEFAULT_PREPROCESSING
) -> np.ndarray:
    return read_grain(content, preprocessing).pixels


def read_grain(content: Content, preprocessing: Preprocessing) -> Picture:
    """The grain as uint8 RGBA, cropped to it, with its mask (0 or 255) as alpha.

    The picture is a cut-out, or shows one grain on a plain background.
    """
    picture = read_picture(content, MAX_GRAIN_PIXELS, preprocessing)
    found = _grain_or_scan(picture.pixels)
    if isinstance(found, Blobs):
        raise InputError(
            "The picture shows several grains. Cut them out with `volclass ash segment`."
        )
    return replace(picture, pixels=found)


def scan_blobs(pixels: np.ndarray) -> Blobs:
    return find_blobs(pixels if _shown_by_alpha(pixels) else np.ascontiguousarray(pixels[..., :3]))


def _grain_or_scan(pixels: np.ndarray) -> np.ndarray | Blobs:
    """The cut-out of a picture's one grain, or what it shows if that is more."""
    if shown := _shown_by_alpha(pixels):
        return find_blobs(pixels) if _several(shown, 1) else cut_out(pixels, shown[0])
    blobs = find_blobs(np.ascontiguousarray(pixels[..., :3]))
    if not (large := blobs.grain_sized()):
        raise InputError(NO_GRAIN)
    if _several([large[0], *(blob for blob in large[1:] if not blobs.is_cut(blob))], 1 / 3):
        return blobs
    return cut_out(blobs.pixels, trace(blobs, large[0], blobs.pixels)[0])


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


def _read(preprocessing: Preprocessing, smallest_px: float | None, image: Source) -> Reading:
    try:
        content = image.read_unless_large()
        digest = picture_hash(content)
        with nullcontext() if _is_small(content) else _ONE_LARGE_PICTURE:
            picture = read_picture(content, MAX_SCAN_PIXELS, preprocessing)
            read = Reading(image, (), digest, um_per_px=picture.um_per_px, remarks=picture.remarks)
            found = _grain_or_scan(picture.pixels)
            del picture  # Its pixels may have been copied without their alpha.
            if not isinstance(found, Blobs):
                return replace(read, grains=[found])
            scan, grains = cut_scan(found, smallest_px)
    except InputError as error:
        return Reading(image, problem=str(error))
    problem = "" if grains else "It shows no whole grain."
    return replace(read, grains=grains, scan=scan, problem=problem)


def _is_small(content: Content) -> bool:
    try:
        check_header(content, _LARGE_PIXELS)
    except InputError:
        return False
    return True
