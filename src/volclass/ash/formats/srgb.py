"""From any colour space and profile to 8-bit sRGB."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache

import cv2
import imagecodecs
import numpy as np

from volclass.ash.formats.layout import COLOUR_SAMPLES, Layout, Space, alpha_level, white_level

_SRGB_CHROMATICITIES = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
_CMS_SPACES = {1: "gray", 3: "rgb", 4: "cmyk"}
_STRIP_PX = 2**20


def to_srgb(layout: Layout, bit_depth: int | None) -> tuple[np.ndarray, int]:
    """RGB or RGBA, and the bit depth if that had to be inferred, or else 0."""
    samples, colours = layout.read(), COLOUR_SAMPLES[layout.space]
    if layout.bits:
        white, inferred = 2**layout.bits - 1, 0
    else:
        tagged = layout.tagged_bits or (16 if layout.profile else None)  # A profile spans the word.
        white, inferred = white_level(samples, colours, tagged, bit_depth)
    in_place = samples.dtype == np.uint8 and layout.space == "rgb"
    if in_place and white == 255 and not (layout.profile or layout.premultiplied):
        return samples, 0
    has_alpha = samples.shape[2] > colours
    opaque = alpha_level(samples[..., colours]) if has_alpha and samples.itemsize > 1 else white
    pixels = samples if in_place else np.empty((*samples.shape[:2], 3 + has_alpha), np.uint8)
    step = max(1, _STRIP_PX // samples.shape[1])
    for rows in (slice(row, row + step) for row in range(0, len(samples), step)):
        values, alpha = samples[rows, :, :colours], samples[rows, :, colours:]
        if has_alpha and layout.premultiplied:
            values = values * (opaque / np.where(alpha > 0, alpha, np.inf).astype(np.float32))
        pixels[rows, :, :3] = _colours(values, white, layout)
        if has_alpha:
            pixels[rows, :, 3:] = _scaled(alpha, opaque, np.uint8)
    return pixels, inferred


def embedded_profile(profile: bytes | None, space: Space) -> bytes | None:
    """None for sRGB, and, as in any viewer, for a damaged profile or one of another space."""
    channels = 3 if space == "palette" else COLOUR_SAMPLES[space]
    return profile if profile and _changes_colours(profile, channels) else None


def described_profile(
    space: Space, curve: float | np.ndarray | None, chromaticities: Sequence[float] | None
) -> bytes | None:
    """From a gamma or a table for each channel, and the x, y of white, red, green and blue.

    Programs write a gamma of 2.2 to mean sRGB, so with sRGB's primaries it is taken as that.
    """
    if chromaticities is None or len(chromaticities) != 8 or COLOUR_SAMPLES[space] == 1:
        chromaticities = _SRGB_CHROMATICITIES
    if math.dist(chromaticities, _SRGB_CHROMATICITIES) < 0.003 and (
        curve is None or (isinstance(curve, float) and abs(curve - 2.2) < 0.03)
    ):
        return None
    if curve is None:
        coded = np.linspace(0, 1, 1024, dtype=np.float32)
        curve = np.where(coded < 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
    try:
        profile = imagecodecs.cms_profile(
            "gray" if space in ("grey", "white is zero") else "rgb",
            whitepoint=chromaticities[:2],
            primaries=chromaticities[2:],
            gamma=curve if isinstance(curve, float) else None,
            transferfunction=None if isinstance(curve, float) else curve,
        )
    except (imagecodecs.CmsError, ValueError):
        return None
    return embedded_profile(profile, space)


def _converted(colours: np.ndarray, profile: bytes) -> np.ndarray:
    """8-bit sRGB from grey, RGB or CMYK that fills 8 or 16 bits."""
    space = _CMS_SPACES[colours.shape[2]]
    return _transform(colours[..., 0] if space == "gray" else colours, profile, space)


def _transform(colours: np.ndarray, profile: bytes, space: str) -> np.ndarray:
    return imagecodecs.cms_transform(
        np.ascontiguousarray(colours),
        profile,
        _standard_profile("srgb"),
        colorspace=space,
        planar=False,
        outcolorspace="rgb",
        outdtype=np.uint8,
        # Its shortcut for deep pixels is a coarse table, which is wrong in the shadows.
        flags=0 if colours.dtype == np.uint8 else imagecodecs.CMS.FLAGS.NOOPTIMIZE,
    )


@cache
def _standard_profile(name: str) -> bytes:
    return imagecodecs.cms_profile(name)


@lru_cache(maxsize=8)
def _changes_colours(profile: bytes, channels: int) -> bool:
    steps = [np.array([0, 8, 24, 64, 128, 192, 240], np.uint8)] * channels
    probe = np.stack(np.meshgrid(*steps), axis=-1).reshape(1, -1, channels)
    try:
        colours = _converted(probe, profile)
    except imagecodecs.CmsError:
        return False
    return channels == 4 or bool(abs(colours - probe.astype(int)).max() > 1)


def _colours(values: np.ndarray, white: int, layout: Layout) -> np.ndarray:
    if layout.palette is not None:
        table = _colours(layout.palette[None], 65535, replace(layout, space="rgb", palette=None))
        if values.dtype == np.uint8:  # Several times quicker.
            return cv2.LUT(cv2.cvtColor(values, cv2.COLOR_GRAY2RGB), np.resize(table, (1, 256, 3)))
        return table[0].take(values[..., 0].astype(np.intp), axis=0, mode="clip")
    if layout.space in ("cielab", "icclab"):
        return _from_lab(values, signed=layout.space == "cielab")
    # Linear light needs its 16 bits until the profile has been applied.
    values = _scaled(values, white, np.uint16 if layout.profile and white != 255 else np.uint8)
    if layout.space == "white is zero":
        values = ~values
    if layout.profile:
        return _converted(values, layout.profile)
    if layout.space == "cmyk":
        return cv2.multiply(~values[..., :3], (~values[..., 3:]).repeat(3, axis=2), scale=1 / 255)
    return cv2.cvtColor(values, cv2.COLOR_GRAY2RGB) if values.shape[2] == 1 else values


def _scaled(values: np.ndarray, white: int, word: type[np.unsignedinteger]) -> np.ndarray:
    full = np.iinfo(word).max
    if values.dtype == word and white == full:
        return values
    if word is np.uint8 and values.dtype in (np.uint8, np.uint16):
        return np.atleast_3d(cv2.convertScaleAbs(values, alpha=full / white))
    scaled = np.nan_to_num(values.astype(np.float32)) * np.float32(full / white)
    return np.rint(scaled.clip(0, full)).astype(word)


def _from_lab(values: np.ndarray, signed: bool) -> np.ndarray:
    """TIFF's CIELab has signed a* and b*. Its ICCLab offsets them, and ends L* at 0xFF00."""
    unit = 256 ** (values.itemsize - 1)
    words = values.astype(f"u{values.itemsize}")
    lightness = words[..., :1] * (100 / (256 * unit - 1 if signed else 255 * unit))
    chroma = (words[..., 1:] ^ (128 * unit * signed)) / unit - 128
    lab = np.dstack([lightness, chroma]).astype(np.float32)
    return _transform(lab, _standard_profile("lab4"), "lab")  # Under D50.
