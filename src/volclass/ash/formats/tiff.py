"""A TIFF's picture, and what its tags say of it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from defusedxml import ElementTree
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TIFF, TiffFile, TiffPage

from volclass.ash.formats.layout import COLOUR_SAMPLES, DAMAGED, Layout, Space, read_by_opencv
from volclass.ash.formats.srgb import described_profile, embedded_profile
from volclass.ash.formats.tiff_pages import (
    MOST_PAGES,
    check_size,
    has_lost_pages,
    largest_pages,
    read_samples,
    unreadable,
)
from volclass.core.errors import InputError

_UM_PER_UNIT = {
    "nm": 0.001,
    **dict.fromkeys(["um", "µm", "μm", "\\u00b5m", "micron", "micrometer", "micrometre"], 1),
    "mm": 1000,
    "cm": 10_000,
    "m": 1_000_000,
    **dict.fromkeys(["in", "inch", "inche"], 25_400),
}
# What cameras and editors write when they know no scale. Converters pass it on as a pixel size.
_DEFAULT_DPI = (1, 2.54, 72, 96, 150, 180, 240, 300, 350)
_PRIMARIES: dict[tuple[int, ...], str] = {
    (255, 0, 0): "red",
    (0, 255, 0): "green",
    (0, 0, 255): "blue",
    (255, 255, 255): "",
}
_RGBA = ["red", "green", "blue", "alpha"]
_NAMES = {spelling: name for name in _RGBA for spelling in (name, name[0])}
_NUMBERED = re.compile(r"(c|ch|channel)?[\W\d_]*", re.IGNORECASE)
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
_LEVEL_SPACES = ("grey", "white is zero", "rgb")  # Those whose samples are a camera's levels.


@dataclass(frozen=True)
class _Metadata:
    sizes: dict[str, int] = field(default_factory=dict)
    """Along the axes Z (focus), T (time) and C (channel), as far as they are stated."""
    channels: Sequence[str] = ()
    """Each one's colour: red, green, blue, alpha, other, or "" if it has none."""
    bits: int | None = None
    um_per_px: float | None = None


def tiff_layout(file: TiffFile, content: bytes | Path, max_pixels: int) -> Layout:
    pages, masks = largest_pages(file)
    page = pages[0]
    for one in pages + masks:
        check_size(one, max_pixels, len(pages))
    metadata = _read_metadata(file, page)
    _check_one_picture(pages, metadata)
    if (page.samplesperpixel == 1 or page.is_reduced) and has_lost_pages(file):
        raise InputError(DAMAGED)  # What is left may be one channel, or the thumbnail.
    space, channels = _channels(pages, metadata)
    _check_decodable(page, space)
    orientation = int(page.tags.valueof("Orientation", 1))
    alone = page.offset == file.pages.first.offset and len(pages) == 1 and not masks
    plain = alone and _is_24_bit_colour(page)
    if _needs_opencv(page):
        if not plain:
            raise unreadable(page)
        read, orientation = partial(read_by_opencv, content), 1
    else:
        read = partial(read_samples, content, pages, channels, masks)
    profile = _profile(page, space)
    in_words = np.dtype(page.dtype).kind in "if" or _full_bits(page) >= 16
    return Layout(
        read,
        space,
        bits=None if in_words and space in _LEVEL_SPACES else _full_bits(page),
        tagged_bits=metadata.bits or _tagged_bits(page),
        premultiplied=EXTRASAMPLE.ASSOCALPHA in page.extrasamples,
        palette=_palette(page) if space == "palette" else None,
        profile=profile,
        orientation=orientation,
        um_per_px=metadata.um_per_px,
        ordinary=plain and not profile,
    )


def _check_one_picture(pages: Sequence[TiffPage], metadata: _Metadata) -> None:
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
            f"The TIFF is a stack of {len(pages)}{' or more' * (len(pages) >= MOST_PAGES)} pages, "
            "such as a focus stack. Merge them into one picture, or save each page as a file."
        )


def _channels(pages: Sequence[TiffPage], metadata: _Metadata) -> tuple[Space, list[int]]:
    """The colour space, and the positions of its samples and then of any alpha."""
    page = pages[0]
    space, count = _SPACES.get(page.photometric), len(pages) * page.samplesperpixel
    if space is None or count < COLOUR_SAMPLES[space]:
        raise unreadable(page)
    colours, extras = COLOUR_SAMPLES[space], page.extrasamples
    alpha = [count - len(extras) + at for at, kind in enumerate(extras) if kind != 0][:1]
    if len(pages) > 1 or (space == "grey" and count - len(alpha) > 2):
        names = list(metadata.channels)
        names = names if any(names) else [_named_colour(one.tags.valueof(285, "")) for one in pages]
        if space != "grey" and not any(names):
            raise unreadable(page)
        return "rgb", _colour_order(names, count - len(alpha)) + alpha
    if space == "cmyk" and (page.tags.valueof("InkSet", 1) != 1 or count - len(extras) > 4):
        raise unreadable(page)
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
        raise unreadable(page)
    if space not in _LEVEL_SPACES and page.dtype.kind == "f":
        raise unreadable(page)
    if space in ("cielab", "icclab") and page.bitspersample not in (8, 16):
        raise unreadable(page)


def _needs_opencv(page: TiffPage) -> bool:
    """tifffile turns YCbCr into RGB only within a JPEG, and cannot take RGB's planes as JPEGs."""
    jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.JPEG_LOSSY)
    if page.photometric == PHOTOMETRIC.YCBCR:
        return not (jpeg and page.planarconfig == 1 and page.samplesperpixel == 3)
    return jpeg and page.planarconfig == 2 and page.photometric == PHOTOMETRIC.RGB


def _is_24_bit_colour(page: TiffPage) -> bool:
    colour = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    return colour and (page.samplesperpixel, page.bitspersample, page.dtype) == (3, 8, np.uint8)


def _full_bits(page: TiffPage) -> int:
    # tifffile widens samples of unequal sizes, such as 5, 6 and 5 bits, to fill their word.
    bits = page.bitspersample
    return bits if isinstance(bits, int) else 8 * np.dtype(page.dtype).itemsize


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


def _read_metadata(file: TiffFile, page: TiffPage) -> _Metadata:
    if file.is_ome and (ome := _ome(file.ome_metadata or "", page)):
        return ome
    if imagej := file.imagej_metadata:
        return _imagej(imagej, page)
    if file.is_stk:
        return _Metadata({"Z": (file.stk_metadata or {}).get("NumberPlanes", 1)})
    axes = re.search(r'"shape": \[([\d, ]+)\].*"axes": "(\w+)"', page.shaped_description or "")
    return _Metadata(dict(zip(axes[2], map(int, axes[1].split(",")), strict=False)) if axes else {})


def _named_colour(name: object) -> str:
    """
    >>> [_named_colour(name) for name in ("Red", "G", "Channel: blue", "Channel 1", "Infrared")]
    ['red', 'green', 'blue', '', '']
    """
    words = re.findall(r"[a-z]+", str(name).lower())
    return next(
        (_NAMES[word] for word in words if word in _NAMES and (word[1:] or words == [word])), ""
    )


def _tagged_bits(page: TiffPage) -> int | None:
    """MaxSampleValue is a bit depth if it is all ones. Otherwise it is the brightest pixel."""
    top = int(np.max(page.tags.valueof("MaxSampleValue", 0)))
    return top.bit_length() if top and not top & (top + 1) else None


def _ome(text: str, page: TiffPage) -> _Metadata | None:
    size = str(page.imagewidth), str(page.imagelength)
    described = ElementTree.fromstring(text).iterfind(".//{*}Pixels")
    pixels = next((one for one in described if (one.get("SizeX"), one.get("SizeY")) == size), None)
    if pixels is None:
        return None
    channels = []
    for channel in pixels.iterfind("{*}Channel"):
        rgba = (int(channel.get("Color", -1)) % 2**32).to_bytes(4)
        colour = _PRIMARIES.get(tuple(rgba[:3]), "other")
        channels.append(colour or _named_colour(channel.get("Name")))
    names = {channel.get("Name", "") for channel in pixels.iterfind("{*}Channel")}
    if len(names) > 1 and not any(channels) and not all(map(_NUMBERED.fullmatch, names)):
        channels = ["other"] * len(channels)
    sides = [
        _in_um(pixels.get(f"PhysicalSize{axis}", 0), pixels.get(f"PhysicalSize{axis}Unit", "µm"))
        for axis in "XY"
    ]
    sizes = {axis: int(pixels.get(f"Size{axis}", 1)) for axis in "ZTC"}
    return _Metadata(sizes, channels, int(pixels.get("SignificantBits", 0)) or None, _scale(sides))


def _imagej(imagej: dict, page: TiffPage) -> _Metadata:
    keys = {"Z": "slices", "T": "frames", "C": "channels"}
    sizes = {axis: int(imagej.get(key, 1)) for axis, key in keys.items()}
    channels = [_named_colour(label) for label in np.atleast_1d(imagej.get("Labels", []))]
    if sizes["C"] == 1 and sorted(channels) == ["blue", "green", "red"]:  # Its "RGB Stack".
        sizes = {"C": 3}
    tables = [_table_colour(lut) for lut in np.reshape(imagej.get("LUTs", []), (-1, 3, 256))]
    unit = str(imagej.get("unit", ""))
    sides = [
        _in_um(1 / per_unit if per_unit else 0, name)
        for per_unit, name in zip(page.resolution, (unit, imagej.get("yunit", unit)), strict=True)
    ]
    scale = _scale(sides) if "XResolution" in page.tags else None
    return _Metadata(sizes, tables if any(tables) else channels, um_per_px=scale)


def _table_colour(lut: np.ndarray) -> str:
    """Of a look-up table that rises evenly from black."""
    even = np.allclose(lut, np.outer(lut[:, -1], np.linspace(0, 1, 256)), atol=2)
    return _PRIMARIES.get(tuple(lut[:, -1].tolist()), "other") if even else "other"


def _in_um(length: float | str, unit: str) -> float:
    return float(length) * _UM_PER_UNIT.get(unit.lower().removesuffix("s"), 0)


def _scale(sides_um: Sequence[float]) -> float | None:
    """The side of a square with a pixel's area."""
    width, height = sides_um[0], sides_um[1] or sides_um[0]
    if not (0 < width < math.inf and 0 < height < math.inf):
        return None
    default = np.isclose(25_400 / width, _DEFAULT_DPI, rtol=0.001).any()
    return None if default else math.sqrt(width * height)
