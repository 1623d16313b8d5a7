"""The layout of a TIFF: which pages are the picture, and what their samples mean."""

import logging
import math
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TIFF, TiffFile, TiffPage

from volclass.ash.layout import COLOUR_SAMPLES, DAMAGED, Layout, Space, over_limit, read_by_opencv
from volclass.ash.profiles import described_profile, embedded_profile
from volclass.ash.tiff_metadata import Metadata, named_colour, read_metadata, tagged_bits
from volclass.core.errors import InputError

_SPACES: dict[int, Space] = {
    PHOTOMETRIC.MINISWHITE: "white is zero",
    PHOTOMETRIC.MINISBLACK: "grey",
    PHOTOMETRIC.RGB: "rgb",
    PHOTOMETRIC.PALETTE: "palette",
    PHOTOMETRIC.SEPARATED: "cmyk",
    PHOTOMETRIC.YCBCR: "rgb",  # Once it is decoded.
    PHOTOMETRIC.CIELAB: "cielab",
    PHOTOMETRIC.ICCLAB: "icclab",
}
_MOST_PAGES = 200
_MOST_BYTES_PER_PX = 16
_BUFFER_BYTES = 2**24
_RGBA = ["red", "green", "blue", "alpha"]

logging.getLogger("tifffile").setLevel(logging.CRITICAL)


def tiff_layout(file: TiffFile, content: bytes | Path, max_pixels: int) -> Layout:
    pages, masks = _largest_pages(file)
    page = pages[0]
    for one in pages + masks:
        _check_size(one, max_pixels, len(pages))
    metadata = read_metadata(file, page)
    _check_one_picture(pages, metadata)
    space, channels = _channels(pages, metadata)
    _check_decodable(page, space)
    bits = page.bitspersample
    orientation = int(page.tags.valueof("Orientation", 1))
    first = page.offset == file.pages.first.offset and len(pages) == 1 and not masks
    plain = first and bits == 8 and page.samplesperpixel == 3 and page.dtype == np.uint8
    read = partial(_read, pages, channels, masks)
    if page.photometric == PHOTOMETRIC.YCBCR and not _is_jpeg(page):
        if not plain:
            raise _unreadable(page)
        read, orientation = partial(read_by_opencv, content), 1
    plain = plain and page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    # OpenCV is quicker with the usual LZW, but holds the pixels twice, which a large file can't.
    lzw = page.compression == COMPRESSION.LZW and isinstance(content, bytes)
    if plain and lzw and orientation == 1:
        read = partial(read_by_opencv, content)
    profile = _profile(page, space)
    in_words = page.dtype.kind in "if" or bits >= 16
    return Layout(
        _area(page),
        read,
        space,
        bits=None if in_words and space in ("grey", "white is zero", "rgb") else _full_bits(page),
        tagged_bits=metadata.bits or tagged_bits(page),
        premultiplied=EXTRASAMPLE.ASSOCALPHA in page.extrasamples,
        palette=_palette(page) if space == "palette" else None,
        profile=profile,
        orientation=orientation,
        um_per_px=metadata.um_per_px,
        ordinary=plain and not profile,
    )


def _area(page: TiffPage) -> int:
    return int(page.imagewidth * page.imagelength)


def _largest_pages(file: TiffFile) -> tuple[list[TiffPage], list[TiffPage]]:
    """The pages at full size, and their transparency mask if any. The rest are previews."""
    tops = [page.aspage() for page in islice(file.pages, _MOST_PAGES)]
    below = [page.aspage() for top in tops for page in islice(top.pages or (), _MOST_PAGES)]
    every = list({page.offset: page for page in tops + below}.values())
    masks = [page for page in every if page.photometric == PHOTOMETRIC.MASK]
    pictures = [page for page in every if page.photometric != PHOTOMETRIC.MASK]
    if not pictures or not (area := max(map(_area, pictures))):
        raise InputError(DAMAGED)
    largest = [page for page in pictures if _area(page) == area]
    pages = [page for page in largest if not page.is_reduced] or largest
    return pages, [mask for mask in masks if mask.shape == pages[0].shaped[2:4]][:1]


def _check_size(page: TiffPage, max_pixels: int, planes: int) -> None:
    if max(_area(page), page.tilewidth * page.tilelength * page.tiledepth) > max_pixels:
        raise over_limit(max_pixels)
    pixel_bytes = page.samplesperpixel * (page.dtype.itemsize if page.dtype else 1)
    stored_px = max(_area(page), page.tilewidth * page.tilelength)
    if stored_px * pixel_bytes * min(planes, 4) > (limit := _MOST_BYTES_PER_PX * max_pixels):
        raise InputError(f"The picture's samples unpack to over {limit // 10**6} MB, the limit.")
    # tifffile would fill in what is missing.
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
    if page.compression != COMPRESSION.NONE and max(ends) > page.parent.filehandle.size:
        raise InputError(DAMAGED)
    if len(page.dataoffsets) < math.prod(page.chunked) or not any(page.databytecounts):
        raise InputError(DAMAGED)


def _check_one_picture(pages: Sequence[TiffPage], metadata: Metadata) -> None:
    if (planes := max(metadata.sizes.get("Z", 1), pages[0].imagedepth)) > 1:
        raise InputError(
            f"The TIFF is a focus stack (Z-stack) of {planes} planes. Merge them into one sharp "
            "picture, or save one plane."
        )
    if (frames := metadata.sizes.get("T", 1)) > 1:
        raise InputError(f"The TIFF is a time series of {frames} frames. Save one frame.")
    if (stated := metadata.sizes.get("C", 1)) > sum(page.samplesperpixel for page in pages):
        raise InputError(
            f"The TIFF lacks some of its {stated} channels: it is cut short, or they are in other "
            "files. Save it as one RGB picture."
        )
    kinds = {(page.shape, page.dtype, page.samplesperpixel) for page in pages}
    if len(pages) > 1 and (
        len(kinds) > 1 or pages[0].samplesperpixel > 1 or (stated == 1 and len(pages) != 3)
    ):
        raise InputError(
            f"The TIFF is a stack of {len(pages)}{' or more' * (len(pages) >= _MOST_PAGES)} pages, "
            "such as a focus stack. Merge them into one picture, or save each page as a file."
        )


def _channels(pages: Sequence[TiffPage], metadata: Metadata) -> tuple[Space, list[int]]:
    """The colour space, and the positions of its samples and then of any alpha."""
    page = pages[0]
    if (space := _SPACES.get(page.photometric)) is None:
        raise _unreadable(page)
    count, colours = len(pages) * page.samplesperpixel, COLOUR_SAMPLES[space]
    if count < colours:
        raise _unreadable(page)
    extras = page.extrasamples
    alpha = [count - len(extras) + at for at, kind in enumerate(extras) if kind != 0][:1]
    if len(pages) > 1 or (space == "grey" and count - len(alpha) > 2):
        names = list(metadata.channels)
        names = names if any(names) else [named_colour(one.tags.valueof(285, "")) for one in pages]
        if space != "grey" and not any(names):
            raise _unreadable(page)
        return "rgb", _colour_order(names, count - len(alpha)) + alpha
    if space == "cmyk" and (page.tags.valueof("InkSet", 1) != 1 or count - len(extras) > 4):
        raise _unreadable(page)
    if count == colours + 1 and not extras:  # OpenCV and others leave out the tag for alpha.
        alpha = [colours]
    return space, [*range(colours), *alpha]


def _colour_order(names: Sequence[str], count: int) -> list[int]:
    """Three channels that name no colours are red, green and blue."""
    names = names if any(names) else _RGBA[:3]
    if count not in (3, 4) or sorted(names) != sorted(_RGBA[:count]):
        raise InputError(
            f"The TIFF has {count} channels, which are not red, green and blue. "
            "Save it as an RGB or grey picture."
        )
    return [names.index(name) for name in _RGBA[:count]]


def _check_decodable(page: TiffPage, space: Space) -> None:
    if page.dtype is None or page.dtype.kind == "c" or page.compression not in TIFF.DECOMPRESSORS:
        raise _unreadable(page)
    if space not in ("grey", "white is zero", "rgb") and page.dtype.kind == "f":
        raise _unreadable(page)
    if space in ("cielab", "icclab") and page.bitspersample not in (8, 16):
        raise _unreadable(page)


def _unreadable(page: TiffPage) -> InputError:
    colours, compression = (
        getattr(tag, "name", tag) for tag in (page.photometric, page.compression)
    )
    return InputError(
        f"This layout of TIFF cannot be read: photometric {colours}, {page.samplesperpixel} "
        f"samples of {page.bitspersample} bits ({page.dtype or 'no known type'}), compression "
        f"{compression}. Save it as an RGB picture."
    )


def _is_jpeg(page: TiffPage) -> bool:
    """Whether its codec turns YCbCr into RGB."""
    jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.JPEG_LOSSY)
    return jpeg and page.planarconfig == 1 and page.samplesperpixel == 3


def _full_bits(page: TiffPage) -> int:
    # tifffile widens samples of unequal sizes, such as 5, 6 and 5 bits, to fill their word.
    return page.bitspersample if isinstance(page.bitspersample, int) else 8 * page.dtype.itemsize


def _palette(page: TiffPage) -> np.ndarray:
    palette = np.asarray(page.colormap, np.uint16).reshape(3, -1).T
    return palette * 257 if palette.max() < 256 else palette  # Some programs write 8 bits.


def _profile(page: TiffPage, space: Space) -> bytes | None:
    if space in ("cielab", "icclab"):
        return None
    if page.iccprofile or space == "cmyk":
        return embedded_profile(page.iccprofile, space)
    ratios = [*page.tags.valueof("WhitePoint", ()), *page.tags.valueof("PrimaryChromaticities", ())]
    chromaticities = [x / (y or 1) for x, y in zip(ratios[::2], ratios[1::2], strict=True)]
    if (curve := page.tags.valueof("TransferFunction")) is not None:
        curve = np.asarray(curve, np.uint16).reshape(-1, 2 ** _full_bits(page)).squeeze()
    return described_profile(space, curve, chromaticities)


def _read(pages: Sequence[TiffPage], channels: list[int], masks: Sequence[TiffPage]) -> np.ndarray:
    page = pages[0]
    stored = np.empty((len(pages), *page.shaped), page.dtype)
    # A page to a channel is put in order as it is read, to spare a copy.
    order = channels if len(pages) > 1 else [0]
    for position, out in zip(order, stored, strict=True):
        pages[position].asarray(out=out, buffersize=_BUFFER_BYTES)
    planes = stored.reshape(-1, *page.shaped[2:])
    samples = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, 2)
    if len(pages) == 1:
        in_order = channels == list(range(len(channels)))
        samples = samples[..., : len(channels)] if in_order else samples[..., channels]
    if samples.dtype == bool:
        samples = samples.view(np.uint8)
    if masks and len(channels) == page.samplesperpixel - len(page.extrasamples):
        samples = np.dstack([samples, (masks[0].asarray() > 0) * np.uint8(255)])
    return samples
