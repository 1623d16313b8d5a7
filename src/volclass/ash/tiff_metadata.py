"""What ImageJ, OME and TIFF's own tags say of a picture's planes, bit depth and scale."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from defusedxml import ElementTree
from tifffile import TiffFile, TiffPage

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
_NAMES = {
    spelling: name for name in ("red", "green", "blue", "alpha") for spelling in (name, name[0])
}


@dataclass(frozen=True)
class Metadata:
    sizes: dict[str, int] = field(default_factory=dict)
    """Along the axes Z (focus), T (time) and C (channel), as far as they are stated."""
    channels: Sequence[str] = ()
    """Each one's colour: red, green, blue, alpha, other, or "" if it has none."""
    bits: int | None = None
    um_per_px: float | None = None


def read_metadata(file: TiffFile, page: TiffPage) -> Metadata:
    if file.is_ome and (ome := _ome(file.ome_metadata or "", page)):
        return ome
    if imagej := file.imagej_metadata:
        return _imagej(imagej, page)
    if file.is_stk:
        return Metadata({"Z": (file.stk_metadata or {}).get("NumberPlanes", 1)})
    axes = re.search(r'"shape": \[([\d, ]+)\].*"axes": "(\w+)"', page.shaped_description or "")
    return Metadata(dict(zip(axes[2], map(int, axes[1].split(",")), strict=False)) if axes else {})


def named_colour(name: object) -> str:
    """
    >>> [named_colour(name) for name in ("Red", "G", "Channel: blue", "Channel 1", "Infrared")]
    ['red', 'green', 'blue', '', '']
    """
    words = re.findall(r"[a-z]+", str(name).lower())
    return next(
        (_NAMES[word] for word in words if word in _NAMES and (word[1:] or words == [word])), ""
    )


def tagged_bits(page: TiffPage) -> int | None:
    """MaxSampleValue is a bit depth if it is all ones. Otherwise it is the brightest pixel."""
    top = int(np.max(page.tags.valueof("MaxSampleValue", 0)))
    return top.bit_length() if top and not top & (top + 1) else None


def _ome(text: str, page: TiffPage) -> Metadata | None:
    size = str(page.imagewidth), str(page.imagelength)
    described = ElementTree.fromstring(text).iterfind(".//{*}Pixels")
    pixels = next((one for one in described if (one.get("SizeX"), one.get("SizeY")) == size), None)
    if pixels is None:
        return None
    channels = []
    for channel in pixels.iterfind("{*}Channel"):
        rgba = (int(channel.get("Color", -1)) % 2**32).to_bytes(4)
        colour = _PRIMARIES.get(tuple(rgba[:3]), "other")
        channels.append(colour or named_colour(channel.get("Name")))
    sides = [
        _in_um(pixels.get(f"PhysicalSize{axis}", 0), pixels.get(f"PhysicalSize{axis}Unit", "µm"))
        for axis in "XY"
    ]
    sizes = {axis: int(pixels.get(f"Size{axis}", 1)) for axis in "ZTC"}
    return Metadata(sizes, channels, int(pixels.get("SignificantBits", 0)) or None, _scale(sides))


def _imagej(imagej: dict, page: TiffPage) -> Metadata:
    keys = {"Z": "slices", "T": "frames", "C": "channels"}
    sizes = {axis: int(imagej.get(key, 1)) for axis, key in keys.items()}
    channels = [named_colour(label) for label in np.atleast_1d(imagej.get("Labels", []))]
    if sizes["C"] == 1 and sorted(channels) == ["blue", "green", "red"]:  # Its "RGB Stack".
        sizes = {"C": 3}
    tables = [_table_colour(lut) for lut in np.reshape(imagej.get("LUTs", []), (-1, 3, 256))]
    unit = str(imagej.get("unit", ""))
    sides = [
        _in_um(1 / per_unit if per_unit else 0, name)
        for per_unit, name in zip(page.resolution, (unit, imagej.get("yunit", unit)), strict=True)
    ]
    scale = _scale(sides) if "XResolution" in page.tags else None
    return Metadata(sizes, tables if any(tables) else channels, um_per_px=scale)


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
