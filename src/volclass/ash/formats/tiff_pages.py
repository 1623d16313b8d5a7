"""Which of a TIFF's pages are the picture, and their samples."""

import io
import math
import os
import struct
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any

import imagecodecs
import numpy as np
from PIL import Image
from tifffile import COMPRESSION, PHOTOMETRIC, TIFF, TiffFile, TiffPage

from volclass.ash.formats.layout import DAMAGED, over_limit
from volclass.core.errors import InputError

MOST_PAGES = 200
_MOST_BYTES_PER_PX = 16
_BUFFER_BYTES = 2**24
_CODECS = ("JPEG", "JPEG2000", "PNG", "WEBP")


def open_tiff(file: IO[bytes]) -> TiffFile:
    # For these makers' files it would first walk every page, for ever if they form a loop.
    return TiffFile(file, is_lsm=False, is_ndpi=False, is_scanimage=False)


def largest_pages(file: TiffFile) -> tuple[list[TiffPage], list[TiffPage]]:
    """The pages at full size, and their transparency mask if any. The rest are previews."""
    tops = [page.aspage() for page in islice(file.pages, MOST_PAGES)]
    below = [page.aspage() for top in tops for page in islice(top.pages or (), MOST_PAGES)]
    every = list({page.offset: page for page in reversed(tops + below)}.values())[::-1]
    masks = [page for page in every if page.photometric == PHOTOMETRIC.MASK]
    pictures = [page for page in every if page.photometric != PHOTOMETRIC.MASK]
    if not pictures or not (area := max(map(_area_px, pictures))):
        raise InputError(DAMAGED)
    largest = [page for page in pictures if _area_px(page) == area]
    pages = [page for page in largest if not page.is_reduced] or largest
    return pages, [mask for mask in masks if mask.shape == pages[0].shaped[2:4]][:1]


def check_size(page: TiffPage, max_pixels: int, planes: int) -> None:
    tile_px = int(page.tilewidth) * int(page.tilelength) * int(page.tiledepth)
    if (stored_px := max(_area_px(page), tile_px)) > max_pixels:
        raise over_limit(max_pixels)
    pixel_bytes = int(page.samplesperpixel) * (page.dtype.itemsize if page.dtype else 1)
    if stored_px * pixel_bytes * min(planes, 4) > (limit := _MOST_BYTES_PER_PX * max_pixels):
        raise InputError(f"The picture's samples unpack to over {limit // 10**6} MB, the limit.")
    # tifffile would fill in what is missing.
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
    if page.compression != COMPRESSION.NONE and max(ends) > page.parent.filehandle.size:
        raise InputError(DAMAGED)
    if len(page.dataoffsets) < math.prod(page.chunked) or not any(page.databytecounts):
        raise InputError(DAMAGED)


def has_lost_pages(file: TiffFile) -> bool:
    """Whether the last page points past the file's end. tifffile only logs that."""
    *_, last = islice(file.pages, MOST_PAGES)
    handle, form = file.filehandle, file.tiff
    handle.seek(last.offset)
    (tags,) = struct.unpack(form.tagnoformat, handle.read(form.tagnosize))
    handle.seek(tags * form.tagsize, os.SEEK_CUR)
    (offset,) = struct.unpack(form.offsetformat, handle.read(form.offsetsize))
    return bool(offset >= handle.size)


def unreadable(page: TiffPage) -> InputError:
    colours, compression = (
        getattr(tag, "name", tag) for tag in (page.photometric, page.compression)
    )
    return InputError(
        f"This layout of TIFF cannot be read: photometric {colours}, {page.samplesperpixel} "
        f"samples of {page.bitspersample} bits ({page.dtype or 'no known type'}), compression "
        f"{compression}. Save it as an RGB picture."
    )


def read_samples(
    content: bytes | Path, pages: Sequence[TiffPage], channels: list[int], masks: Sequence[TiffPage]
) -> np.ndarray:
    page = pages[0]
    stored = np.zeros((len(pages), *page.shaped), page.dtype)
    # A page to a channel is put in order as it is read, to spare a copy.
    for position, out in zip(channels if len(pages) > 1 else [0], stored, strict=True):
        _decode(content, pages[position], out)
    planes = stored.reshape(-1, *page.shaped[2:])
    samples = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, 2)
    if len(pages) == 1:
        in_order = channels == list(range(len(channels)))
        samples = samples[..., : len(channels)] if in_order else samples[..., channels]
    if samples.dtype == bool:
        samples = samples.view(np.uint8)
    if masks and len(channels) == page.samplesperpixel - len(page.extrasamples):
        _decode(content, masks[0], shown := np.zeros(masks[0].shape, masks[0].dtype))
        samples = np.dstack([samples, (shown > 0) * np.uint8(255)])
    return samples


def _area_px(page: TiffPage) -> int:
    return int(page.imagewidth) * int(page.imagelength)


def _decode(content: bytes | Path, page: TiffPage, out: np.ndarray) -> None:
    # libtiff's LZW is quicker than tifffile's, which damaged data can crash.
    if page.compression == COMPRESSION.LZW:
        data, index = _for_libtiff(content, page)
        imagecodecs.tiff_decode(data, index=index, out=out.reshape(page.shape))
        return
    if page.compression in TIFF.IMAGE_COMPRESSIONS:
        _check_parts(page)
    try:
        page.asarray(out=out, buffersize=_BUFFER_BYTES)
    except NotImplementedError:
        raise unreadable(page) from None


def _for_libtiff(content: bytes | Path, page: TiffPage) -> tuple[Any, int]:
    """The file and the page's index. libtiff cannot reach a sub-IFD, and turns CMYK into RGB."""
    if not page.is_subifd and page.photometric != PHOTOMETRIC.SEPARATED:
        return np.memmap(content, mode="r") if isinstance(content, Path) else content, page.index
    # So in a private copy the page comes first, and its inks pass for channels of grey.
    data: Any = np.memmap(content, mode="c") if isinstance(content, Path) else bytearray(content)
    form = page.parent.tiff
    struct.pack_into(form.offsetformat, data, form.offsetsize, page.offset)
    if page.photometric == PHOTOMETRIC.SEPARATED:
        tag = page.tags["PhotometricInterpretation"]
        word = form.byteorder + TIFF.DATA_FORMATS[tag.dtype]
        struct.pack_into(word, data, tag.valueoffset, PHOTOMETRIC.MINISBLACK)
    return data, 0


def _check_parts(page: TiffPage) -> None:
    """A strip or tile that is a JPEG or the like has a size of its own, which its codec trusts."""
    most_px = 2 * max(_area_px(page), math.prod(page.chunks))
    parts: Any = page.parent.filehandle.read_segments(
        page.dataoffsets, page.databytecounts, buffersize=_BUFFER_BYTES
    )
    for part, _ in parts:
        with suppress(OSError), Image.open(io.BytesIO(part or b""), formats=_CODECS) as header:
            if header.width * header.height > most_px:
                raise InputError(DAMAGED)
