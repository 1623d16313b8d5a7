"""Pixels as version 1 of the preprocessing gives them. Stored models need it: never change it."""

from pathlib import Path

import cv2
import numpy as np
from PIL.TiffImagePlugin import PLANAR_CONFIGURATION

from volclass.ash.common_formats import exif_orientation, open_header
from volclass.ash.layout import read_by_opencv, upright
from volclass.core.errors import InputError


def decode_v1(content: bytes | Path, max_pixels: int) -> np.ndarray:
    """The first page, with no colour management, and 16-bit words taken as 12 or 16 bits."""
    with open_header(content, max_pixels) as header:
        orientation = 1 if header.format == "TIFF" else exif_orientation(header)
        tags = getattr(header, "tag_v2", {})
    pixels = read_by_opencv(content)
    if pixels.ndim == 3 and pixels.dtype == np.uint16 and tags.get(PLANAR_CONFIGURATION) == 2:
        raise InputError("OpenCV leaves most of such pixels to chance, so there are none to keep.")
    if pixels.dtype == np.uint16:
        pixels = cv2.convertScaleAbs(pixels, alpha=255 / (4095 if pixels.max() <= 4095 else 65535))
    if pixels.dtype != np.uint8:
        raise InputError(f"The picture's pixels are {pixels.dtype}. Save it with 8 or 16 bits.")
    if pixels.ndim == 2:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
    return upright(pixels, orientation)
