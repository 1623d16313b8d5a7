"""A few numbers by which to know a copy of a picture."""

import cv2
import numpy as np

from volclass.ash.framing import scaled_crop

_RADIUS_PX = 24
"""That of a disc with the grain's area, once it is rescaled."""
_REACH = 1.3
_BLUR_PX = 2
_RINGS, _ANGLES, _HARMONICS = 6, 64, 8
LIKENESS_NAMES = tuple(f"ring {r} harmonic {h}" for h in range(_HARMONICS) for r in range(_RINGS))


def likeness(grain: np.ndarray) -> np.ndarray:
    """How an RGBA grain's brightness varies round each of some rings about its centre.

    Turning, mirroring, resizing, compressing or brightening the picture hardly changes it.
    """
    scale = _RADIUS_PX / np.sqrt(cv2.sumElems(grain)[3] / 255 / np.pi)
    box = cv2.boundingRect(np.ascontiguousarray(grain[..., 3]))
    small = np.pad(scaled_crop(grain, box, scale), [[3 * _BLUR_PX]] * 2 + [[0]])
    grey, alpha = small[..., :3].mean(axis=2), small[..., 3].astype(float)
    # With the alpha in it, a black silhouette has a likeness too.
    picture = cv2.GaussianBlur(grey / max(grey.sum(), 1) + alpha / alpha.sum(), (0, 0), _BLUR_PX)
    moments = cv2.moments(alpha)
    centre = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    reach = _REACH * np.sqrt(moments["m00"] / 255 / np.pi)
    flags = cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS
    polar = cv2.warpPolar(picture * alpha.sum() / 255, (4 * _RINGS, _ANGLES), centre, reach, flags)
    rings = polar.reshape(_ANGLES, _RINGS, -1).mean(axis=2)
    return np.abs(np.fft.rfft(rings, axis=0))[:_HARMONICS].ravel()
