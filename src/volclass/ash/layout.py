"""What a picture file's header says of its samples, and the steps that every format shares."""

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

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


@dataclass(frozen=True)
class Layout:
    area_px: int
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
