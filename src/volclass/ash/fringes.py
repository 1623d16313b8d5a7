"""Where a grain really ends: inside its shadow and its halo, and outside its clearest parts."""

from dataclasses import replace

import cv2
import numpy as np

from volclass.ash.background import GRAIN_PX, Blobs, softened
from volclass.ash.masks import (
    closed,
    contrast,
    cropped,
    dilated,
    drawn,
    filled,
    opened,
    outlines,
    slopes,
    touching,
)

_DARKEST_SHADOW = 0.3  # Of the background's brightness.
_SHADOW_TINT = 0.08
_DEEP_TINT = 0.45  # Of its depth, since what light is left in a shadow may have another colour.
_FEWEST_HARD_SHADOWS = 5
_TONE = 5  # How far a hard shadow's ratios stray.
_TIP_PX = 8
_HALO = 0.1  # Of the contrast of the edge that it lies beside.
_HALO_PX = 7  # JPEG's ringing stays within a block of 8.
_FAINT = 8  # Times the background's tolerance.


def without_shadows(blobs: Blobs) -> Blobs:
    """A shadow is the background, darker. It begins softly and ends at a grain's sharp edge."""
    red, green, blue = cv2.split(_ratios(blobs))
    least, most = cv2.min(cv2.min(red, green), blue), cv2.max(cv2.max(red, green), blue)
    tint = np.maximum(200 * _SHADOW_TINT, _DEEP_TINT * (200 - np.minimum(least, 200)))
    shaded = (least > 200 * _DARKEST_SHADOW) & (most < 206) & (most - least < tint)
    grey = softened(cv2.cvtColor(blobs.shrunk, cv2.COLOR_RGB2GRAY))
    slope, broad = (cv2.magnitude(*slopes(g)) for g in (grey, cv2.GaussianBlur(grey, (0, 0), 2.5)))
    sharp = np.uint8(255) * (slope > 1.25 * broad + blobs.tolerance / 3)
    unbroken = np.uint8(255) * shaded & ~sharp
    patches = touching(
        opened(unbroken & ~dilated(sharp, 1) & ~blobs.bare, 2), dilated(blobs.bare, 1)
    )
    bodies = opened(~blobs.bare & ~dilated(patches, 1), 3)
    near_body, near_sharp = dilated(bodies, 3) > 0, dilated(sharp, 3) > 0
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(near_body.astype(np.uint8))
    steepest, shadows = dilated(slope, 3), np.zeros_like(patches)
    for outline in outlines(patches):
        patch = (filled(outline) & cropped(patches, outline)) > 0
        contact, apart = patch & cropped(near_body, outline), patch & ~cropped(near_body, outline)
        if not contact.any() or (cropped(most, outline)[apart] < 190).sum() < 40:
            continue
        # A smooth grey grain is like a shadow too, but its steepest edge is the outer one.
        inner, outer = cropped(steepest, outline)[contact], cropped(slope, outline)[apart]
        body = stats[np.unique(cropped(numbers, outline)[contact]), cv2.CC_STAT_AREA].sum()
        # Diffuse light casts a shadow all round, which may be larger than its grain.
        times = (0.5, 1.2, 2)[np.searchsorted([body / 2, body], patch.sum())]
        least_edge = times * np.quantile(outer, 0.95)
        if (
            cropped(near_sharp, outline)[contact].mean() > 0.6
            and inner.mean() > max(least_edge, 1.3 * blobs.tolerance)
            and patch.sum() < min(1.5 * body, 25 * contact.sum())
        ):
            cropped(shadows, outline)[patch] = 255
    if not shadows.any():
        return blobs
    # A shadow tapers, to tips that are too thin to be found on their own.
    unbroken[slope > 1.2 * dilated(slope * (shadows > 0), _TIP_PX)] = 0
    for _ in range(_TIP_PX):
        shadows = dilated(shadows, 1) & unbroken
    penumbra = dilated(shadows, 6) & np.uint8(255) * ~near_body
    return replace(blobs.on(blobs.bare | shadows | penumbra), shadows=shadows)


def without_hard_shadows(blobs: Blobs) -> Blobs:
    """One could be a grain's flat face. But a lamp casts them all in one tone, and to one side."""
    if len(grains := blobs.grain_sized()) < _FEWEST_HARD_SHADOWS:
        return blobs
    ratios, grey = _ratios(blobs), softened(cv2.cvtColor(blobs.shrunk, cv2.COLOR_RGB2GRAY))
    darker = cv2.inRange(ratios, np.full(3, 200 * _DARKEST_SHADOW), np.full(3, 185.0))
    rim = (darker > 0) & (cv2.dilate(blobs.bare, np.ones((21, 21))) > blobs.bare)
    rim &= cv2.magnitude(*slopes(grey)) < blobs.tolerance / 2
    if not rim.any():
        return blobs
    tone = np.median(ratios[rim], axis=0)
    patches = touching(opened(cv2.inRange(ratios, tone - _TONE, tone + _TONE), 1), rim)
    if patches[rim].mean() < 255 / 2 or abs(np.mean([_side(patches, g) for g in grains])) < 0.6:
        return blobs
    bodies = opened(blobs.mask & ~dilated(patches, 1), 3)
    shadows = patches | dilated(patches, _TIP_PX) & ~dilated(bodies, 1)
    every = shadows if blobs.shadows is None else shadows | blobs.shadows
    return replace(blobs.on(blobs.bare | shadows), shadows=every)


def _ratios(blobs: Blobs) -> np.ndarray:
    """Each channel over the background's, which is 200."""
    return cv2.divide(cv2.blur(blobs.shrunk, (3, 3)), blobs.background, scale=200)


def _side(patches: np.ndarray, outline: np.ndarray) -> complex:
    """The direction of the patches in a blob, or 0 if they are too much or little for a shadow."""
    whole = filled(outline)
    patch = whole & cropped(patches, outline)
    if not 0.03 < patch.mean() / whole.mean() < 0.5:
        return 0
    down, across = np.argwhere(patch).mean(axis=0) - np.argwhere(whole).mean(axis=0)
    return complex(np.sign(across + 1j * down))


def without_halos(blobs: Blobs) -> Blobs:
    """Blur and compression leave a faint band round a strong edge, which joins close grains."""
    difference = contrast(cv2.GaussianBlur(blobs.shrunk, (3, 3), 0), blobs.background)
    reach = 2 * round(max(4, _HALO_PX * blobs.scale)) + 1
    nearby = cv2.dilate(difference, np.ones((reach, reach)))
    halo = np.uint8(255) * (difference < _HALO * nearby)
    clear = halo | np.uint8(255) * blobs.gaps | ~blobs.mask
    outside = touching(opened(clear, 1), blobs.bare)
    gaps = blobs.gaps | (touching(opened(clear, 2), blobs.gaps) > 0)
    return replace(blobs, mask=blobs.mask & ~(outside & dilated(halo, 3)), gaps=gaps)


def with_clear_parts(blobs: Blobs) -> Blobs:
    """Compression smooths a translucent grain until part of it passes for the background.

    That part still differs from the background of a wider neighbourhood.
    """
    difference = contrast(blobs.shrunk, blobs.background)
    faint = [
        outline
        for outline in blobs.grain_sized(blobs.typical_px / blobs.scale / 4)
        if np.quantile(cropped(difference, outline)[filled(outline) > 0], 0.75)
        < _FAINT * blobs.tolerance
    ]
    if not faint:
        return blobs
    size = min(GRAIN_PX, round(blobs.typical_px))
    seeds = drawn(faint, blobs.mask)
    wide = cv2.medianBlur(blobs.background[::4, ::4], size // 4 * 2 + 1)
    wide = cv2.resize(wide, blobs.mask.shape[::-1])
    apart = contrast(cv2.blur(blobs.shrunk, (3, 3)), wide)
    unlike = cv2.medianBlur(np.uint8(255) * (apart > blobs.tolerance), 7)
    parts = touching(opened(unlike & ~(blobs.mask & ~seeds), 3), seeds)
    # A patch of uneven light goes on further than a grain would.
    parts &= ~touching(parts, cv2.dilate(seeds, np.ones((round(1.6 * size) | 1,) * 2)) == 0)
    whole = closed(parts | seeds, size / 15)
    if not (gained := opened(whole & blobs.bare, 2)).any():
        return blobs
    return blobs.on(blobs.bare & ~dilated(touching(whole, gained), 2))
