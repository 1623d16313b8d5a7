"""A picture's samples as its file holds them, and their bit depth."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from volclass.core.errors import InputError

Space = Literal["grey", "white is zero", "palette", "rgb", "cmyk", "cielab", "icclab"]
COLOUR_SAMPLES: dict[Space, int] = {
    "grey": 1,
    "white is zero": 1,
    "palette": 1,
    "rgb": 3,
    "cmyk": 4,
    "cielab": 3,
    "icclab": 3,
}
DAMAGED = "The picture is damaged or cut short."
# By EXIF orientation: whether to transpose, then the steps through rows and columns.
_UPRIGHT = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
_SAMPLED_PX = 2_000_000
_STRAY_SHARE = 0.001
_FEWEST_LEVELS = 16
_OVERSHOOT = 1.25  # Flat-field correction and sharpening push values a little past white.
_UNIT_RANGE = 4  # Floats up to this run from 0 to 1, with highlights; larger ones are counts.


@dataclass(frozen=True)
class Layout:
    read: Callable[[], np.ndarray]
    """Decodes the samples, by row, column and channel: the colours, and then any alpha."""
    space: Space = "rgb"
    bits: int | None = 8
    """None where a sample's word may be wider than the camera's values."""
    tagged_bits: int | None = None
    """How many bits of such a word a tag calls significant."""
    premultiplied: bool = False
    palette: np.ndarray | None = None
    """16-bit RGB for each index."""
    profile: bytes | None = None
    """An ICC profile, unless the colours are sRGB."""
    orientation: int = 1
    um_per_px: float | None = None
    ordinary: bool = False
    """Whether the header alone shows that every version of the preprocessing reads it alike."""


def over_limit(max_pixels: int) -> InputError:
    return InputError(f"The picture is over the limit of {max_pixels // 10**6} megapixels.")


def read_by_opencv(content: bytes | Path) -> np.ndarray:
    """Grey, RGB or RGBA, as OpenCV decodes it. It turns a TIFF upright, and no other format."""
    try:
        pixels = (
            cv2.imread(str(content), cv2.IMREAD_UNCHANGED)
            if isinstance(content, Path)
            else cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
        )
    except cv2.error:
        pixels = None
    if pixels is None:
        raise InputError(DAMAGED)
    if pixels.ndim == 3 and pixels.dtype in (np.uint8, np.uint16):
        swap = cv2.COLOR_BGRA2RGBA if pixels.shape[2] == 4 else cv2.COLOR_BGR2RGB
        for row in range(0, len(pixels), 1024):  # In strips, or a scan would be held twice.
            pixels[row : row + 1024] = cv2.cvtColor(pixels[row : row + 1024], swap)
    return pixels


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    transpose, row_step, column_step = _UPRIGHT.get(orientation, (False, 1, 1))
    pixels = pixels.swapaxes(0, 1) if transpose else pixels
    return np.ascontiguousarray(pixels[::row_step, ::column_step])


def white_level(
    samples: np.ndarray, colours: int, tagged: int | None, chosen: int | None
) -> tuple[int, int]:
    """The value of white, and the bit depth if that had to be inferred, or else 0.

    The first `colours` channels count. A depth that the user has `chosen` comes before a tag's.
    """
    values = _sampled(samples, colours)
    top = _bright_level(values)
    if values.dtype.kind != "u" and np.mean(values < -0.1 * top) > 0.01:
        raise InputError(
            f"The picture's {samples.dtype} values are signed, so black is not known. "
            "Save it with 8 or 16 bits, unsigned."
        )
    if values.dtype.kind == "f" and top <= _UNIT_RANGE:
        return 1, 0
    if chosen:
        if top > _OVERSHOOT * 2**chosen:
            raise InputError(
                f"The picture's values reach {top:.0f}, too high for the bit depth of {chosen} "
                "that was set. Set its own depth, or save it with 8 bits."
            )
        return 2**chosen - 1, 0
    # A tag may count the camera's bits while the values fill the word, as PNG's sBIT should.
    # One of 16 may only give the word's width, and surely does if the picture would be black.
    if tagged and 8 <= tagged <= 16 and 2**12 * (tagged == 16) <= top < 2**tagged:
        levels = _levels(values)
        filled = _is_stretched(levels, 8, 16) or (
            tagged > 12
            and not _is_stretched(levels, 8, tagged)
            and _is_stretched(levels, tagged, 16)
        )
        doubtful = tagged == 16 and top < 2**14 and not _is_stretched(levels, 8, 16)
        return 2 ** (16 if filled else tagged) - 1, 16 * doubtful
    depth = _inferred_depth(values, top)
    if values.dtype.kind != "f":
        depth = min(depth, 8 * values.itemsize - (values.dtype.kind == "i"))
    return 2**depth - 1, depth


def alpha_level(alpha: np.ndarray) -> int:
    """The value of opaque, which some programs put at 255 or 65,535 whatever the colours' depth."""
    top = float(np.nan_to_num(np.nanmax(alpha)))
    return 1 if alpha.dtype.kind == "f" and top <= _UNIT_RANGE else 2 ** _depth_to_hold(top) - 1


def _bright_level(values: np.ndarray) -> float:
    """The highest value, but for hot pixels outside any 3 × 3 patch: 0.1%, or one row or column.

    >>> picture = np.full((50, 50, 1), 3000)
    >>> picture[7, 7] = 65535
    >>> _bright_level(picture)
    3000.0
    """
    brightest = np.maximum.reduce(list(np.moveaxis(values, 2, 0))).astype(np.float32)
    strays = min(max(*brightest.shape, int(_STRAY_SHARE * brightest.size)), brightest.size // 2)
    common = np.partition(brightest.ravel(), -strays - 1)[-strays - 1]
    patches = cv2.erode(brightest, np.ones((3, 3)), borderValue=[0])
    return float(max(common, patches.max()))


def _sampled(samples: np.ndarray, colours: int) -> np.ndarray:
    step = math.ceil(math.sqrt(samples.shape[0] * samples.shape[1] / _SAMPLED_PX))
    grid = samples[::step, ::step]
    values = np.nan_to_num(grid[..., :colours], posinf=0, neginf=0)
    if grid.shape[2] > colours:  # Editors fill what is transparent with their own white.
        values[(grid[..., colours:] == 0) & (values == 65535)] = 0
    return values


def _inferred_depth(values: np.ndarray, top: float) -> int:
    """The least that holds the values, unless the gaps between them show a dark, deeper picture."""
    least, levels = _depth_to_hold(top - 1), _levels(values)  # Some programs clip at 2ⁿ.
    stretches = [(8, 16), (8, 14), (8, 12), (8, 10)]
    if least == 14:
        stretches += [(14, 16), (12, 16), (10, 16)]
    found = (to for bits, to in stretches if to >= least and _is_stretched(levels, bits, to))
    return next(found, least)


def _depth_to_hold(top: float) -> int:
    """Cameras have an even number of bits.

    >>> [_depth_to_hold(top) for top in (30, 255, 256, 4095, 4096, 65535)]
    [8, 8, 10, 12, 14, 16]
    """
    return max(8, 2 * math.ceil(int(max(top, 0)).bit_length() / 2))


def _levels(values: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.bincount(values.clip(0, None).ravel().astype(np.uint16)))


def _is_stretched(levels: np.ndarray, bits: int, to_bits: int) -> bool:
    """Whether the levels in use are those of a picture of `bits`, scaled or shifted `to_bits`."""
    steps = np.arange(2**bits)
    scaled = steps * (2**to_bits - 1) / (2**bits - 1)
    spreads = (np.rint(scaled).astype(int), scaled.astype(int), steps << (to_bits - bits))
    return len(levels) >= _FEWEST_LEVELS and any(
        np.isin(levels, spread).mean() > 0.9 for spread in spreads
    )
