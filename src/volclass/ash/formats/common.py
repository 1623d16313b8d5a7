"""PNG, JPEG, BMP and WebP, and every format as preprocessing 1 reads it."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import cv2
import numpy as np
from PIL import ExifTags, Image, PngImagePlugin
from PIL.TiffImagePlugin import PLANAR_CONFIGURATION

from volclass.ash.formats.layout import DAMAGED, Layout, Space, over_limit, read_by_opencv, upright
from volclass.ash.formats.srgb import described_profile, embedded_profile
from volclass.core.errors import InputError

_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP")
_GREY, _GREY_AND_ALPHA = 0, 4  # Of PNG's colour types.
_SRGB_CODE_POINTS = bytes([1, 13, 0, 1])


def open_binary(content: bytes | Path) -> IO[bytes]:
    return content.open("rb") if isinstance(content, Path) else io.BytesIO(content)


def common_layout(content: bytes | Path, max_pixels: int) -> Layout:
    with _open_header(content, max_pixels) as header:
        if header.format == "PNG":
            return _png_layout(content, header)
        orientation = _exif_orientation(header)
        space: Space = "grey" if header.mode in ("1", "L") else "rgb"
        embedded = header.info.get("icc_profile")
    # Without a profile, OpenCV turns CMYK into RGB itself.
    if header.mode == "CMYK" and (inks := embedded_profile(embedded, "cmyk")):
        return Layout(partial(_read_inks, content), "cmyk", profile=inks, orientation=orientation)
    profile = embedded_profile(embedded, space)
    read = partial(_read_in_space, content, space)
    return Layout(read, space, profile=profile, orientation=orientation, ordinary=not profile)


def decode_v1(content: bytes | Path, max_pixels: int) -> np.ndarray:
    """The first page, with no colour management, and 16-bit words taken as 12 or 16 bits."""
    with _open_header(content, max_pixels) as header:
        orientation = 1 if header.format == "TIFF" else _exif_orientation(header)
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


@contextmanager
def _open_header(content: bytes | Path, max_pixels: int) -> Iterator[Image.Image]:
    """A picture within the limit, not yet decoded."""
    try:
        with open_binary(content) as file, Image.open(file, formats=_FORMATS) as header:
            if header.width * header.height > max_pixels:
                raise over_limit(max_pixels)
            yield header
    except (OSError, ValueError, SyntaxError, struct.error):
        raise InputError(
            "The file is not a PNG, JPEG, TIFF, BMP or WebP picture, or is cut short."
        ) from None


def _exif_orientation(header: Image.Image) -> int:
    # Without `exif` in its header, Pillow would decode a PNG to look for it.
    return header.getexif().get(ExifTags.Base.Orientation, 1) if "exif" in header.info else 1


def _read_in_space(content: bytes | Path, space: Space) -> np.ndarray:
    """OpenCV gives grey with alpha as RGBA, and a BMP's grey palette as grey or not."""
    samples = np.atleast_3d(read_by_opencv(content))
    if space == "grey":
        return samples[..., ::3]
    return samples.repeat(3, axis=2) if samples.shape[2] == 1 else samples


def _read_inks(content: bytes | Path) -> np.ndarray:
    with open_binary(content) as file, Image.open(file, formats=_FORMATS) as picture:
        return np.asarray(picture)


def _png_layout(content: bytes | Path, header: Image.Image) -> Layout:
    chunks = _leading_chunks(content)
    bits, colour_type = chunks[b"IHDR"][8:10]
    space: Space = "rgb" if colour_type & 2 else "grey"
    profile = _png_profile(header.info, chunks.get(b"cICP", b""), space)
    tagged_bits = max(chunks.get(b"sBIT", b"")[: 3 if space == "rgb" else 1], default=None)
    if colour_type == _GREY_AND_ALPHA and not profile:
        space = "rgb"  # As OpenCV gives it.
    keyed = colour_type == _GREY and b"tRNS" in chunks
    read = partial(_read_in_space, content, space)
    if keyed:
        read = partial(_read_keyed_grey, content, int.from_bytes(chunks[b"tRNS"][:2]), bits)
    return Layout(
        read,
        space,
        bits=None if bits == 16 else 8,
        tagged_bits=tagged_bits,
        profile=profile,
        orientation=_exif_orientation(header),
        ordinary=bits < 16 and not (profile or keyed),
    )


def _read_keyed_grey(content: bytes | Path, key: int, bits: int) -> np.ndarray:
    """OpenCV passes over the one grey level that tRNS makes transparent."""
    grey = _read_in_space(content, "grey")[..., 0]
    white = np.iinfo(grey.dtype).max
    return np.dstack([grey, (grey != key * white // (2**bits - 1)).astype(grey.dtype) * white])


def _leading_chunks(content: bytes | Path) -> dict[bytes, bytes]:
    """The start of each chunk before the pixels. Pillow passes over sBIT and cICP."""
    chunks: dict[bytes, bytes] = {}
    with open_binary(content) as file:
        file.seek(8)
        stream = PngImagePlugin.ChunkStream(file)
        while b"IDAT" not in chunks:
            name, start, length = stream.read()
            if (name == b"IHDR") == bool(chunks):  # A second one could get round the size limit.
                raise InputError(DAMAGED)
            chunks[name] = file.read(min(length, 13))
            file.seek(start + length + 4)
    return chunks


def _png_profile(info: dict, code_points: bytes, space: Space) -> bytes | None:
    """From the chunk that ranks highest: cICP, iCCP, sRGB, and then gAMA with cHRM."""
    if code_points == _SRGB_CODE_POINTS:
        return None
    if embedded := info.get("icc_profile"):
        return embedded_profile(embedded, space)
    if code_points:
        raise InputError("The PNG's colours are coded for video (cICP). Save it as sRGB.")
    if "srgb" in info:
        return None
    gamma = 1 / info["gamma"] if info.get("gamma") else None
    return described_profile(space, gamma, info.get("chromaticity"))
