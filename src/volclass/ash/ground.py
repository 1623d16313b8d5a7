"""Telling grains from the ground that they lie on.

The ground is what is smooth and reaches the picture's border, whatever its colour. Continued under
the grains, it follows uneven light and tile seams. Sizes suit grains of about `GRAIN_PX` across.
"""

from dataclasses import dataclass

import cv2
import numpy as np

GRAIN_PX = 90
_FAINTEST_EDGE = 1.2  # Grey levels a pixel, just above the steps between a JPEG's blocks.
_EDGE_TO_NOISE = 3.5


@dataclass(frozen=True)
class Foreground:
    mask: np.ndarray
    """255 on grains, generously."""
    gaps: np.ndarray
    """True where a patch looks just like the ground, though grains may enclose it."""
    ground: np.ndarray
    """The picture as it would be without grains."""
    tolerance: float
    """How far, in grey levels, the ground strays from `ground`."""


def disc(radius: float) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius) + 1,) * 2)


def contrast(pixels: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """The largest difference in red, green or blue."""
    return _channel_maximum(cv2.absdiff(pixels, ground))


def find_foreground(rgb: np.ndarray) -> Foreground:
    soft = cv2.GaussianBlur(rgb.astype(np.float32), (0, 0), 0.9)
    across, down = _slope(soft, 1, 0), _slope(soft, 0, 1)
    slope = cv2.magnitude(across, down)
    noise = max(np.median(_border(slope)), np.quantile(slope[::3, ::3], 0.15))
    steep = max(_FAINTEST_EDGE, _EDGE_TO_NOISE * float(noise))
    seams = _seams(across, down, steep) | _seams(down.T, across.T, steep).T
    edges = np.uint8(255) * (slope > steep) & ~seams
    smooth = cv2.morphologyEx(~edges, cv2.MORPH_OPEN, disc(4))
    open_ground = _open_ground(smooth, rgb)
    ground = _continued(rgb, open_ground)
    difference = contrast(soft, ground.astype(np.float32))
    tolerance = 2.5 * steep
    unlike = np.uint8(255) * (difference > tolerance) & ~open_ground
    textured = cv2.erode(~open_ground, disc(3))
    mask = cv2.morphologyEx(unlike | textured, cv2.MORPH_CLOSE, disc(1))
    gaps = cv2.morphologyEx(~(unlike | edges), cv2.MORPH_OPEN, disc(2)) > 0
    return Foreground(mask, gaps, ground, tolerance)


def _channel_maximum(channels: np.ndarray) -> np.ndarray:
    first, second, third = cv2.split(channels)
    return cv2.max(cv2.max(first, second), third)


def _slope(soft: np.ndarray, dx: int, dy: int) -> np.ndarray:
    """The steepest channel's gradient, in grey levels a pixel."""
    return _channel_maximum(np.abs(cv2.Sobel(soft, -1, dx, dy, scale=1 / 8)))


def _seams(across: np.ndarray, along: np.ndarray, steep: float) -> np.ndarray:
    """Steps that run straight down the picture for longer than any grain's edge does."""
    step = np.ascontiguousarray(np.uint8(255) * ((across > steep / 2) & (along < steep)))
    persistent = cv2.blur(step, (1, 5 * GRAIN_PX), borderType=cv2.BORDER_CONSTANT) > 255 * 0.3
    return step * persistent


def _border(picture: np.ndarray) -> np.ndarray:
    inset = min(2, (min(picture.shape[:2]) - 1) // 2)
    rows, columns = picture[[inset, -1 - inset]], picture[:, [inset, -1 - inset]]
    return np.concatenate([*rows, *columns.swapaxes(0, 1)])


def _open_ground(smooth: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """The smooth region along most of the border, and those that only seams part from it."""
    count, regions, stats, _ = cv2.connectedComponentsWithStats(smooth, connectivity=4)
    along_border = np.bincount(_border(regions), minlength=count)
    along_border[0] = 0
    if not along_border.any():
        return np.zeros_like(smooth)
    main = along_border.argmax()
    areas = stats[:, cv2.CC_STAT_AREA]
    sampled = np.s_[::2, ::2]
    sizes = np.bincount(regions[sampled].ravel(), minlength=count).clip(1)
    sums = [
        np.bincount(regions[sampled].ravel(), c.ravel(), count) for c in cv2.split(rgb[sampled])
    ]
    colours = np.transpose(sums / sizes)
    darkest, lightest = np.quantile(_border(rgb)[_border(smooth) > 0], [0.1, 0.9], axis=0)
    alike = ((colours > darkest - 20) & (colours < lightest + 20)).all(axis=1)
    wide = areas > min(2 * GRAIN_PX**2, areas[main])
    is_ground = alike & (wide | (along_border > GRAIN_PX / 6))
    is_ground[main], is_ground[0] = True, False
    return (np.uint8(255) * is_ground).take(np.asarray(regions, np.int32))


def _continued(rgb: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The `known` pixels, smoothed, and carried across the others by a pyramid of averages."""
    weighted = cv2.copyTo(cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA), known)
    levels = [cv2.pyrDown(weighted.astype(np.float32))]
    while max(levels[-1].shape[:2]) > 1:
        levels.append(cv2.pyrDown(levels[-1], borderType=cv2.BORDER_REPLICATE))
    total = levels.pop() + 1e-6
    for level in reversed(levels):
        total = level + 0.05 * cv2.resize(total, level.shape[1::-1])
    ground = cv2.convertScaleAbs(255 * total[..., :3] / total[..., 3:])
    return cv2.resize(ground, rgb.shape[1::-1])
