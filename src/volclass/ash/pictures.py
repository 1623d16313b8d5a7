"""Pixels from the bytes of a picture file, and back."""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from volclass.core.errors import InputError

MAX_GRAIN_PIXELS = 64_000_000
MAX_SCAN_PIXELS = 625_000_000
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP")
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

# Pillow reads only headers here, and its own limit is below that for scans.
Image.MAX_IMAGE_PIXELS = MAX_SCAN_PIXELS
warnings.filterwarnings("ignore", module="PIL")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def decode_picture(content: bytes | Path, max_pixels: int) -> np.ndarray:
    """Upright uint8 RGB, or RGBA if the file has an alpha channel."""
    _, orientation = read_header(content, max_pixels)
    try:
        pixels = (
            cv2.imread(str(content), cv2.IMREAD_UNCHANGED)
            if isinstance(content, Path)
            else cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
        )
    except cv2.error:
        pixels = None
    if pixels is None:
        raise InputError("The picture is damaged or cut short.")
    pixels = _eight_bit(pixels)
    if pixels.ndim == 2:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
    else:
        swap = cv2.COLOR_BGRA2RGBA if pixels.shape[2] == 4 else cv2.COLOR_BGR2RGB
        for row in range(0, len(pixels), 1024):  # In strips, or a scan would be held twice.
            pixels[row : row + 1024] = cv2.cvtColor(pixels[row : row + 1024], swap)
    transpose, row_step, column_step = _UPRIGHT.get(orientation, (False, 1, 1))
    pixels = pixels.swapaxes(0, 1) if transpose else pixels
    return np.ascontiguousarray(pixels[::row_step, ::column_step])


def read_header(content: bytes | Path, max_pixels: int) -> tuple[int, int]:
    """The pixel count and the EXIF orientation still to apply, of a picture within the limit."""
    too_large = InputError(f"The picture is over the limit of {max_pixels // 10**6} megapixels.")
    if not content:
        raise InputError("The file is empty.")
    try:
        file = content if isinstance(content, Path) else io.BytesIO(content)
        with Image.open(file, formats=_FORMATS) as header:
            # OpenCV turns a TIFF itself. Without `exif` in its header, Pillow would decode a PNG.
            turned = header.format != "TIFF" and "exif" in header.info
            orientation = header.getexif().get(ExifTags.Base.Orientation, 1) if turned else 1
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError):
        raise InputError(
            "The file is not a PNG, JPEG, TIFF, BMP or WebP picture, or is cut short."
        ) from None
    if header.width * header.height > max_pixels:
        raise too_large
    return header.width * header.height, orientation


def _eight_bit(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype != np.uint16:
        raise InputError(f"The picture's pixels are {pixels.dtype}. Save it with 8 or 16 bits.")
    # Microscope cameras often store 12 bits in 16, which would otherwise look black.
    white = 4095 if pixels.max() <= 4095 else 65535
    return cv2.convertScaleAbs(pixels, alpha=255 / white)


def encode_picture(pixels: np.ndarray, suffix: str = ".png") -> bytes:
    """RGB or RGBA pixels as a file with no metadata."""
    swap = cv2.COLOR_RGBA2BGRA if pixels.shape[2] == 4 else cv2.COLOR_RGB2BGR
    return cv2.imencode(suffix, cv2.cvtColor(pixels, swap))[1].tobytes()


def resized(pixels: np.ndarray, scale: float) -> np.ndarray:
    size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return cv2.resize(pixels, size, interpolation=method)
