"""A file's samples as 8-bit sRGB, whatever their depth and colour space."""

from dataclasses import replace

import cv2
import numpy as np

from volclass.ash.bit_depth import alpha_level, white_level
from volclass.ash.layout import COLOUR_SAMPLES, Layout
from volclass.ash.profiles import converted, from_lab

_STRIP_PX = 2**20


def to_srgb(layout: Layout, bit_depth: int | None) -> tuple[np.ndarray, int]:
    """RGB or RGBA, and the bit depth if that had to be inferred, or else 0."""
    samples, colours = layout.read(), COLOUR_SAMPLES[layout.space]
    if layout.bits:
        white, inferred = 2**layout.bits - 1, 0
    else:
        white, inferred = white_level(samples, colours, layout.tagged_bits, bit_depth)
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


def _colours(values: np.ndarray, white: int, layout: Layout) -> np.ndarray:
    if layout.palette is not None:
        table = _colours(layout.palette[None], 65535, replace(layout, space="rgb", palette=None))
        if values.dtype == np.uint8:  # Several times quicker.
            return cv2.LUT(cv2.cvtColor(values, cv2.COLOR_GRAY2RGB), np.resize(table, (1, 256, 3)))
        return table[0].take(values[..., 0].astype(np.intp), axis=0, mode="clip")
    if layout.space in ("cielab", "icclab"):
        return from_lab(_lab(values, signed=layout.space == "cielab"))
    # Linear light needs its 16 bits until the profile has been applied.
    values = _scaled(values, white, np.uint16 if layout.profile and white != 255 else np.uint8)
    if layout.space == "white is zero":
        values = ~values
    if layout.profile:
        return converted(values, layout.profile)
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


def _lab(values: np.ndarray, signed: bool) -> np.ndarray:
    """TIFF's CIELab has signed a* and b*. Its ICCLab offsets them, and ends L* at 0xFF00."""
    unit = 256 ** (values.itemsize - 1)
    words = values.astype(f"u{values.itemsize}")
    lightness = words[..., :1] * (100 / (256 * unit - 1 if signed else 255 * unit))
    chroma = (words[..., 1:] ^ (128 * unit * signed)) / unit - 128
    return np.dstack([lightness, chroma])
