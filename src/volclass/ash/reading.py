"""The grains in a mixture of cut-outs, single grains and whole scans."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import Lock

import numpy as np

from volclass.ash.blobs import Blobs
from volclass.ash.images import grain_or_scan
from volclass.ash.pictures import MAX_SCAN_PIXELS, picture_area, read_picture
from volclass.ash.preprocessing import Preprocessing
from volclass.ash.remarks import NO_REMARKS, Remarks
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
    um_per_px: float | None = None
    remarks: Remarks = NO_REMARKS


def read_grains(
    images: Sequence[ImageFile], preprocessing: Preprocessing, smallest_px: float | None
) -> Iterator[list[Reading]]:
    """In batches, so that memory does not grow with the number of files."""
    batch: list[ImageFile] = []
    size = 0
    for number, image in enumerate(images, start=1):
        batch.append(image)
        size += image.size_bytes
        if len(batch) == _BATCH_FILES or size > _BATCH_BYTES or number == len(images):
            yield map_items(partial(_read, preprocessing, smallest_px), batch, "Reading")
            batch, size = [], 0


def _read(preprocessing: Preprocessing, smallest_px: float | None, image: ImageFile) -> Reading:
    try:
        content = image.read_unless_large()
        digest = content_hash(content) if isinstance(content, bytes) else file_hash(content)
        with nullcontext() if _is_small(content) else _ONE_LARGE_PICTURE:
            picture = read_picture(content, MAX_SCAN_PIXELS, preprocessing)
            read = Reading(image, (), digest, um_per_px=picture.um_per_px, remarks=picture.remarks)
            found = grain_or_scan(picture.pixels)
            del picture  # Its pixels may have been copied without their alpha.
            if not isinstance(found, Blobs):
                return replace(read, grains=[found])
            scan, grains = cut_scan(found, smallest_px)
    except InputError as error:
        return Reading(image, problem=str(error))
    problem = "" if grains else "It shows no whole grain."
    return replace(read, grains=grains, scan=scan, problem=problem)


def _is_small(content: bytes | Path) -> bool:
    try:
        picture_area(content, _LARGE_PIXELS)
    except InputError:
        return False
    return True
