"""The grains in any picture: a cut-out, a single grain or a whole scan."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from threading import Lock

import cv2
import numpy as np

from volclass.ash.background import Blobs, trace
from volclass.ash.blobs import find_blobs, released_blobs
from volclass.ash.doubts import background_doubt, is_heap
from volclass.ash.field_of_view import field_of_view, is_regular
from volclass.ash.masks import NO_GRAIN, cut_out, opaque, outlines, picture_edge, solidity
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
    """Kept even if its outlines are in doubt, when there are no `grains`."""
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
    found = _grain_or_scan(picture.pixels, preprocessing)
    if isinstance(found, Blobs):
        raise InputError(
            background_doubt(found)
            or "The picture shows several grains. Cut them out with `volclass ash segment`."
        )
    return replace(picture, pixels=found)


def scan_blobs(pixels: np.ndarray) -> Blobs:
    shown = _shown_by_alpha(pixels)
    return find_blobs(pixels if shown and not _is_window(pixels, shown) else _flattened(pixels))


def _grain_or_scan(pixels: np.ndarray, preprocessing: Preprocessing) -> np.ndarray | Blobs:
    """The cut-out of a picture's one grain, or what it shows if that is more."""
    if (shown := _shown_by_alpha(pixels)) and not _is_window(pixels, shown):
        return find_blobs(pixels) if _several(shown, 1) else cut_out(pixels, shown[0])
    rgb = _flattened(pixels)
    if preprocessing.version == 1 and field_of_view(rgb) is None:
        with suppress(InputError):
            if not isinstance(grain := _one_grain(released_blobs(rgb)), Blobs):
                return grain
    blobs = find_blobs(rgb)
    in_doubt = bool(background_doubt(blobs))
    if (in_doubt or blobs.fills or not blobs.outlines) and _has_clear_parts(pixels):
        return cut_out(pixels, outlines(opaque(pixels))[0])
    return blobs if in_doubt else _one_grain(blobs)


def _one_grain(blobs: Blobs) -> np.ndarray | Blobs:
    if not (large := blobs.grain_sized()):
        raise InputError(NO_GRAIN)
    others = [blob for blob in large[1:] if not blobs.is_cut(blob)]
    areas = np.array([cv2.contourArea(blob) for blob in others])
    amid_loose_grains = len(others) > 1 and not blobs.released and is_heap(large[0], areas)
    if amid_loose_grains or _several([large[0], *others], 1 / 3):
        return blobs
    return cut_out(blobs.pixels, trace(blobs, large[0], blobs.pixels)[0])


def _flattened(pixels: np.ndarray) -> np.ndarray:
    """As RGB. What was transparent becomes a margin, black or white, whichever stands out."""
    rgb = np.ascontiguousarray(pixels[..., :3])
    if _has_clear_parts(pixels):
        shown = opaque(pixels)
        rgb[shown == 0] = 255 * (np.mean(cv2.mean(rgb, shown)[:3]) < 128)
    return rgb


def _has_clear_parts(pixels: np.ndarray) -> bool:
    return pixels.shape[2] == 4 and not opaque(pixels).all()


def _is_window(rgba: np.ndarray, shown: list[np.ndarray]) -> bool:
    """Whether the alpha channel marks a field of view, such as that of a scan that was turned."""
    if len(shown) > 1 or solidity(shown[0]) < 0.99 or not is_regular(shown[0], picture_edge(rgba)):
        return False
    return field_of_view(_flattened(rgba)) is not None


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
            found = _grain_or_scan(picture.pixels, preprocessing)
            del picture  # Its pixels may have been copied without their alpha.
            if not isinstance(found, Blobs):
                return replace(read, grains=[found])
            released = released_blobs(found.pixels) if preprocessing.version == 1 else None
            scan, grains = cut_scan(found, smallest_px, released)
    except InputError as error:
        return Reading(image, problem=str(error))
    problem = scan.found.doubt or ("" if grains else "It shows no whole grain.")
    return replace(read, grains=() if problem else grains, scan=scan, problem=problem)


def _is_small(content: Content) -> bool:
    try:
        check_header(content, _LARGE_PIXELS)
    except InputError:
        return False
    return True
