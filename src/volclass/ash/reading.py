"""The grains in a mixture of cut-outs, single grains and whole scans."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from threading import Lock

import numpy as np

from volclass.ash.blobs import Blobs
from volclass.ash.images import grain_or_scan
from volclass.ash.pictures import MAX_SCAN_PIXELS, decode_picture, read_header
from volclass.ash.scans import Scan, cut_scan
from volclass.ash.sources import ImageFile
from volclass.core.errors import InputError
from volclass.core.files import content_hash, file_hash
from volclass.core.parallel import map_items

_BATCH_FILES = 64
_BATCH_BYTES = 2**26
_LARGE_PIXELS = 16_000_000
_ONE_LARGE_PICTURE = Lock()


@dataclass(frozen=True)
class Reading:
    """What one file shows."""

    image: ImageFile
    grains: Sequence[np.ndarray] = ()
    content: str = ""
    scan: Scan | None = None
    problem: str = ""


def read_grains(images: Sequence[ImageFile], smallest_px: float | None) -> Iterator[list[Reading]]:
    """In batches, so that memory does not grow with the number of files."""
    batch: list[ImageFile] = []
    size = 0
    for number, image in enumerate(images, start=1):
        batch.append(image)
        size += image.size_bytes
        if len(batch) == _BATCH_FILES or size > _BATCH_BYTES or number == len(images):
            yield map_items(partial(_read, smallest_px=smallest_px), batch, "Reading")
            batch, size = [], 0


def _read(image: ImageFile, smallest_px: float | None) -> Reading:
    try:
        content = image.read_unless_large()
        area, _ = read_header(content, MAX_SCAN_PIXELS)
        digest = content_hash(content) if isinstance(content, bytes) else file_hash(content)
        with _ONE_LARGE_PICTURE if area > _LARGE_PIXELS else nullcontext():
            found = grain_or_scan(decode_picture(content, MAX_SCAN_PIXELS))
            if not isinstance(found, Blobs):
                return Reading(image, [found], digest)
            scan, grains = cut_scan(found, smallest_px)
    except InputError as error:
        return Reading(image, problem=str(error))
    return Reading(image, grains, digest, scan, "" if grains else "It shows no whole grain.")
