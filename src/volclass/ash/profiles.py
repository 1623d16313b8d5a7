"""ICC profiles, and colours converted by them to sRGB with Little CMS."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache

import imagecodecs
import numpy as np

from volclass.ash.layout import COLOUR_SAMPLES, Space

_SRGB_CHROMATICITIES = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
_CMS_SPACES = {1: "gray", 3: "rgb", 4: "cmyk"}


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


def converted(colours: np.ndarray, profile: bytes) -> np.ndarray:
    """8-bit sRGB from grey, RGB or CMYK that fills 8 or 16 bits."""
    space = _CMS_SPACES[colours.shape[2]]
    return _transform(colours[..., 0] if space == "gray" else colours, profile, space)


def from_lab(lab: np.ndarray) -> np.ndarray:
    """8-bit sRGB from L*, a* and b* under D50."""
    return _transform(lab.astype(np.float32), _standard_profile("lab4"), "lab")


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
        colours = converted(probe, profile)
    except imagecodecs.CmsError:
        return False
    return channels == 4 or bool(abs(colours - probe.astype(int)).max() > 1)
