"""Reading a picture as 8-bit sRGB, with notes on how it was read, and writing one."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import NamedTuple

import cv2
import numpy as np

from volclass.ash.formats.common import common_layout, decode_v1, open_binary
from volclass.ash.formats.decoders import quiet_decoders
from volclass.ash.formats.layout import DAMAGED, Layout, over_limit, upright
from volclass.ash.formats.srgb import to_srgb
from volclass.ash.settings import DEFAULT_PREPROCESSING, Preprocessing
from volclass.ash.sources import Content
from volclass.core.errors import InputError

log = logging.getLogger(__name__)

_BY_OPTION = "--bit-depth"
BY_PARAMS = "`bit_depth` for the data set in params.yaml"
MAX_GRAIN_PIXELS = 64_000_000
MAX_SCAN_PIXELS = 625_000_000
_RATE_LIMITED = (
    "The file is not a picture, but a site's reply of “Too many requests” (HTTP 429). VolcAshDB's "
    "export saves that once it is past 500 pictures in 15 minutes. Export fewer at a time, or "
    "use `volclass ash download`, which waits."
)
_HEAD_BYTES = 2048
_RATE_LIMIT_TEXT = re.compile(rb"[^\0]*too many (\w+ )?requests[^\0]*", re.IGNORECASE)
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_COMPARED_SIDE_PX = 500


class Remarks(NamedTuple):
    inferred_bits: int = 0
    """The bit depth, if it had to be inferred."""
    misread: bool = False
    """Whether an earlier model's preprocessing gave other pixels than today's would."""


NO_REMARKS = Remarks()


@dataclass(frozen=True)
class Picture:
    pixels: np.ndarray
    """Upright uint8 sRGB, with alpha if the file has it."""
    um_per_px: float | None = None
    """The file's own scale."""
    remarks: Remarks = NO_REMARKS


def decode_picture(content: bytes | Path, max_pixels: int) -> np.ndarray:
    return read_picture(content, max_pixels).pixels


def read_picture(
    content: Content, max_pixels: int, preprocessing: Preprocessing = DEFAULT_PREPROCESSING
) -> Picture:
    if isinstance(content, np.ndarray):
        check_header(content, max_pixels)
        return Picture(content)
    if preprocessing.version == 1:
        return _read_for_v1(content, max_pixels)
    with _opened(content, max_pixels) as layout:
        pixels, inferred_bits = to_srgb(layout, preprocessing.bit_depth)
    return Picture(upright(pixels, layout.orientation), layout.um_per_px, Remarks(inferred_bits))


def check_header(content: Content, max_pixels: int) -> None:
    """Refuse, without decoding it, what is no picture or is over the limit."""
    if not isinstance(content, np.ndarray):
        with _opened(content, max_pixels):
            return
    if content.shape[0] * content.shape[1] > max_pixels:
        raise over_limit(max_pixels)


def is_rate_limit_reply(content: bytes | Path) -> bool:
    return bool(_RATE_LIMIT_TEXT.fullmatch(_head(content)))


def encode_picture(pixels: np.ndarray, suffix: str = ".png") -> bytes:
    """RGB or RGBA pixels as a file with no metadata."""
    swap = cv2.COLOR_RGBA2BGRA if pixels.shape[2] == 4 else cv2.COLOR_RGB2BGR
    return cv2.imencode(suffix, cv2.cvtColor(pixels, swap))[1].tobytes()


def resized(pixels: np.ndarray, scale: float, enlarging: int = cv2.INTER_CUBIC) -> np.ndarray:
    size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else enlarging)


def reading_notes(remarks: Mapping[str, Remarks], setting: str = _BY_OPTION) -> list[str]:
    """Of files by their names. `setting` is how the user can set the bit depth."""
    notes = []
    by_depth: dict[int, list[str]] = {}
    for name, remark in remarks.items():
        if remark.inferred_bits:
            by_depth.setdefault(remark.inferred_bits, []).append(name)
    if by_depth:
        depths = [f"{bits} bits for {_some(names)}" for bits, names in sorted(by_depth.items())]
        notes.append(
            f"No tag settles the bit depth, so it was inferred: {'; '.join(depths)}. "
            f"A very dark picture can pass for one of fewer bits. To set the depth, use {setting}."
        )
    if misread := [name for name, remark in remarks.items() if remark.misread]:
        notes.append(
            "The model is from volclass 0.2.0, so it is given pictures as that version read "
            f"them. For {_some(misread)}, the bit depth, pages or colours are then wrong. "
            "Retrain the model with `dvc repro`, to have them read correctly."
        )
    return notes


def tell_remarks(remarks: Mapping[str, Remarks], setting: str = _BY_OPTION) -> None:
    for note in reading_notes(remarks, setting):
        log.warning(note)


def _some(names: Sequence[str]) -> str:
    return PurePath(names[0]).name + f" and {len(names) - 1:,} more" * (len(names) > 1)


def _head(content: bytes | Path) -> bytes:
    with open_binary(content) as file:
        return file.read(_HEAD_BYTES)


@contextmanager
def _opened(content: bytes | Path, max_pixels: int) -> Iterator[Layout]:
    try:
        if not (head := _head(content)):
            raise InputError("The file is empty.")
        if is_rate_limit_reply(head):
            raise InputError(_RATE_LIMITED)
        with np.errstate(all="ignore"), quiet_decoders():
            if head.startswith(_TIFF_STARTS):
                from volclass.ash.formats.tiff import tiff_layout
                from volclass.ash.formats.tiff_pages import open_tiff

                with open_binary(content) as file, open_tiff(file) as tiff:
                    yield tiff_layout(tiff, content, max_pixels)
            else:
                yield common_layout(content, max_pixels)
    except InputError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"The file cannot be read: {error}") from None
    except MemoryError:
        raise InputError("The picture does not fit in this computer's memory.") from None
    # A damaged tag can be of any type and value, so the decoders raise errors of every kind.
    except Exception as error:
        raise InputError(DAMAGED) from error


def _read_for_v1(content: bytes | Path, max_pixels: int) -> Picture:
    """Version 1's pixels, marked if today's differ. A file that it refused is read as today."""
    scale, today, ordinary = None, None, False
    with suppress(InputError), _opened(content, max_pixels) as layout:
        scale, ordinary = layout.um_per_px, layout.ordinary
        if not ordinary:
            today = _glimpse(upright(to_srgb(layout, None)[0], layout.orientation))
    try:
        with quiet_decoders():
            pixels = decode_v1(content, max_pixels)
    except InputError:
        return read_picture(content, max_pixels)
    alike = ordinary or (today is not None and _look_alike(today, _glimpse(pixels)))
    return Picture(pixels, scale, Remarks(misread=not alike))


def _glimpse(pixels: np.ndarray) -> np.ndarray:
    step = 1 + max(pixels.shape) // _COMPARED_SIDE_PX
    few = pixels[::step, ::step].astype(np.int16)
    return np.pad(few, [(0, 0), (0, 0), (0, 4 - few.shape[2])], constant_values=255)


def _look_alike(today: np.ndarray, before: np.ndarray) -> bool:
    if today.shape != before.shape:
        return False
    shown = np.maximum(today, before)[..., 3] > 0
    return bool(np.sum(abs(today - before)[shown] > 2) <= 0.01 * shown.sum())
