"""Which value is white, where a camera put fewer bits into each 16-bit word."""

import math

import cv2
import numpy as np

from volclass.core.errors import InputError

_SAMPLED_PX = 2_000_000
_STRAY_SHARE, _STRAY_PX = 0.001, 4
_FEWEST_LEVELS = 16
_OVERSHOOT = 1.25  # Flat-field correction and sharpening push values a little past white.
_UNIT_RANGE = 4  # Floats up to this run from 0 to 1, with highlights; larger ones are counts.


def white_level(
    samples: np.ndarray, colours: int, tagged: int | None, chosen: int | None
) -> tuple[int, int]:
    """The value of white, and the bit depth if that had to be inferred, or else 0.

    The first `colours` channels count. A depth that the user has `chosen` comes before a tag's.
    """
    values = _sampled(samples, colours)
    top = bright_level(values)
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
    if tagged and 8 <= tagged <= 16 and top < 2**tagged:
        levels = _levels(values)
        filled = _is_stretched(levels, 8, 16) or (
            tagged > 12
            and not _is_stretched(levels, 8, tagged)
            and _is_stretched(levels, tagged, 16)
        )
        return 2 ** (16 if filled else tagged) - 1, 0
    depth = _inferred_depth(values, top)
    if values.dtype.kind == "i":
        depth = min(depth, 8 * values.itemsize - 1)
    return 2**depth - 1, depth


def alpha_level(alpha: np.ndarray) -> int:
    """The value of opaque, which some programs put at 255 or 65,535 whatever the colours' depth."""
    top = float(np.nan_to_num(np.nanmax(alpha)))
    return 1 if alpha.dtype.kind == "f" and top <= _UNIT_RANGE else 2 ** _depth_to_hold(top) - 1


def bright_level(values: np.ndarray) -> float:
    """The highest value, but for hot pixels: those among the top 0.1% that lie in no 3 × 3 patch.

    >>> picture = np.full((50, 50, 1), 3000)
    >>> picture[7, 7] = 65535
    >>> bright_level(picture)
    3000.0
    """
    brightest = np.maximum.reduce(list(np.moveaxis(values, 2, 0))).astype(np.float32)
    strays = min(max(_STRAY_PX, int(_STRAY_SHARE * brightest.size)), brightest.size // 2)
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
    least, levels = _depth_to_hold(top), _levels(values)
    stretches = [
        (8, 16),
        (8, 14),
        (8, 12),
        (8, 10),
        *[(14, 16), (12, 16), (10, 16)] * (least == 14),
    ]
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
