"""One grain from any picture of it."""

import numpy as np

from volclass.ash.masks import cut_out, largest_outline, opaque
from volclass.ash.pictures import MAX_GRAIN_PIXELS, decode_picture
from volclass.core.errors import InputError


def decode_grain(content: bytes) -> np.ndarray:
    """The grain as uint8 RGBA, cropped to it, with its mask (0 or 255) as alpha."""
    pixels = decode_picture(content, MAX_GRAIN_PIXELS)
    if pixels.shape[2] != 4:
        raise InputError("The picture is not a cut-out.")
    return cut_out(pixels, largest_outline(opaque(pixels)))
