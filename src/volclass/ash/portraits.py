"""A grain as a person sees it."""

import cv2
import numpy as np
import pandas as pd

from volclass.ash.pictures import resized

_FILL = 0.92
_PALE = 120  # The mean grey level above which a grain shows better on dark than on light.
_DARK, _LIGHT = 40, 225
_STRIP_PX = 36


def is_pale(grain: np.ndarray) -> bool:
    return bool(np.mean(cv2.mean(grain, grain[..., 3].copy())[:3]) > _PALE)


def portrait(grain: np.ndarray, side_px: int) -> np.ndarray:
    """An RGB square that the RGBA grain nearly fills: dark behind a pale one, and else light."""
    square = _centred(grain, side_px, side_px)[0]
    behind = (255 - square[..., 3:]) * ((_DARK if is_pale(grain) else _LIGHT) / 255)
    return np.asarray(square[..., :3] + behind).clip(0, 255).astype(np.uint8)


def with_scale_bar(grain: np.ndarray, side_px: int, um_per_px: float | None) -> np.ndarray:
    """An RGBA square that suits any background. With no scale, the bar is in pixels."""
    strip = _STRIP_PX
    top, zoom = _centred(grain, side_px, side_px - strip)
    square = cv2.cvtColor(np.pad(top, [(0, strip), (0, 0), (0, 0)]), cv2.COLOR_mRGBA2RGBA)
    unit, per_px = ("mm", um_per_px / 1000 / zoom) if um_per_px else ("px", 1 / zoom)
    length = round_length(0.45 * side_px * per_px)
    left, level, weight = strip // 3, side_px - strip // 2, max(2, strip // 8)
    right = left + round(length / per_px)
    square[-strip:] = (255, 255, 255, 200)
    square[level - weight // 2 : level + weight, left:right] = black = (0, 0, 0, 255)
    place, font = (right + left, level + strip // 4), cv2.FONT_HERSHEY_SIMPLEX
    cv2.putText(square, f"{length:g} {unit}", place, font, strip / 42, black, 1, cv2.LINE_AA)
    return square


def round_length(longest: float) -> float:
    """The longest of 1, 2 and 5 times a power of ten that fits.

    >>> round_length(0.47), round_length(130)
    (0.2, 100.0)
    """
    power = 10.0 ** np.floor(np.log10(longest))
    return float(max(step * power for step in (0.5, 1, 2, 5) if step * power <= longest))


def sharpness(pictures: pd.DataFrame, contrast: pd.Series) -> pd.Series:
    """Highest for the view of a grain that a labels table marks, or else has the most contrast."""
    marks = pictures.reindex(contrast.index, columns=["sharpest_view"])["sharpest_view"]
    marked = marks.astype(str).str.casefold().isin(["1", "1.0", "true", "yes", "x"])
    return marked + contrast / (1 + contrast)


def _centred(grain: np.ndarray, width: int, height: int) -> tuple[np.ndarray, float]:
    """Premultiplied by alpha, and how much it was enlarged."""
    zoom = _FILL * min(width / grain.shape[1], height / grain.shape[0])
    # Cubic interpolation would draw a bright rim, which looks like glass.
    scaled = resized(cv2.cvtColor(grain, cv2.COLOR_RGBA2mRGBA), zoom, cv2.INTER_LINEAR)
    picture = np.zeros((height, width, 4), np.uint8)
    top, left = (height - scaled.shape[0]) // 2, (width - scaled.shape[1]) // 2
    picture[top : top + scaled.shape[0], left : left + scaled.shape[1]] = scaled
    return picture, zoom
