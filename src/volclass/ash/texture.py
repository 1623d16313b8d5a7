"""Six measures of grey-level co-occurrence, averaged over patches along rays from the centre."""

import math
from functools import lru_cache

import cv2
import numpy as np
from numba import njit

TEXTURE_NAMES = ("contrast", "dissimilarity", "homogeneity", "asm", "energy", "correlation")

_LEVELS = 16
_CLOSENESS = 1 / (1 + np.arange(_LEVELS) ** 2)
_DIRECTIONS = np.arange(16) * (2 * math.pi / 16)
_SMALLEST_SIDE_PX = 2
_FLAT = [0.0, 0.0, 1.0, 1.0, 1.0, 1.0]


def texture_features(rgba: np.ndarray, mask: np.ndarray) -> list[float]:
    """The values of `TEXTURE_NAMES`.

    A grain that is too thin for a patch gets patches of half the side, until some fit. Where not
    even 2 by 2 pixels fit, it has the values of a flat surface.
    """
    moments = cv2.moments(mask, binaryImage=True)
    centre = (moments["m01"] / moments["m00"], moments["m10"] / moments["m00"])
    spread = moments["mu20"] + moments["mu02"]
    stretch = math.hypot(moments["mu20"] - moments["mu02"], 2 * moments["mu11"])
    major_axis = 4 * math.sqrt((spread + stretch) / (2 * moments["m00"]))
    side = max(_SMALLEST_SIDE_PX, int(major_axis / 10))
    corners = _patches_inside(mask, _ray_points(mask, *centre, side // 2, _DIRECTIONS), side)
    while not len(corners) and side >= _SMALLEST_SIDE_PX:
        step = side // 2
        corners = _patches_inside(mask, np.argwhere(mask[::step, ::step]) * step, side)
        side = side if len(corners) else max(_SMALLEST_SIDE_PX * (side > 2), step)
    if not len(corners):
        return _FLAT
    return list(_mean_properties(_grey_levels(rgba), corners, side, _offsets(side)))


@lru_cache(maxsize=1024)
def _offsets(side: int) -> np.ndarray:
    """Rows of (down, right, how often it occurs). Opposite angles give the same values."""
    distances = np.array([1, *(side * fifths // 5 for fifths in range(1, 6))])
    angles = _DIRECTIONS[:8, None]
    down, right = (np.rint(turn(angles) * distances).astype(np.int64) for turn in (np.sin, np.cos))
    right = np.where(down == 0, abs(right), right)
    pairs, counts = np.unique([down.ravel(), right.ravel()], axis=1, return_counts=True)
    return np.ascontiguousarray(np.vstack([pairs, counts]).T)


@njit(cache=True, nogil=True)
def _grey_levels(rgba: np.ndarray) -> np.ndarray:
    channels = rgba.reshape(-1)
    levels = np.empty(channels.size // 4, np.uint8)
    for pixel in range(levels.size):
        red, green, blue = channels[4 * pixel], channels[4 * pixel + 1], channels[4 * pixel + 2]
        luma = np.uint32(2125 * red + 7154 * green + 721 * blue + 5000)
        levels[pixel] = luma // np.uint32(160000)
    return levels.reshape(rgba.shape[:2])


@njit(cache=True, nogil=True)
def _ray_points(
    mask: np.ndarray, centre_row: float, centre_column: float, step: int, angles: np.ndarray
) -> np.ndarray:
    points = np.empty((1 + len(angles) * (sum(mask.shape) // step + 1), 2), np.int64)
    points[0, 0], points[0, 1] = int(centre_row), int(centre_column)
    count = 1
    for angle in angles:
        for distance in range(step, sum(mask.shape), step):
            row = math.floor(centre_row + distance * math.sin(angle))
            column = math.floor(centre_column + distance * math.cos(angle))
            if not (0 <= row < mask.shape[0] and 0 <= column < mask.shape[1] and mask[row, column]):
                break
            points[count, 0], points[count, 1] = row, column
            count += 1
    return points[:count]


def _patches_inside(mask: np.ndarray, corners: np.ndarray, side: int) -> np.ndarray:
    corners = corners[(corners + side <= mask.shape).all(axis=1)]
    sums = cv2.integral(mask & 1)
    (top, left), (bottom, right) = corners.T, corners.T + side
    inside = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return np.ascontiguousarray(corners[inside == side * side])


@njit(cache=True, nogil=True)
def _mean_properties(
    levels: np.ndarray, corners: np.ndarray, side: int, offsets: np.ndarray
) -> np.ndarray:
    totals = np.zeros(6)
    counts = np.zeros(4 * _LEVELS * _LEVELS, np.uint32)
    rows, columns = np.empty(side * side, np.uint16), np.empty(side * side, np.uint16)
    for patch in range(len(corners)):
        top, left = corners[patch, 0], corners[patch, 1]
        pixels = levels[top : top + side, left : left + side].copy().reshape(-1)
        darkest, lightest = np.int64(pixels.min()), np.int64(pixels.max())
        # Four interleaved matrices, so that a run of equal pairs does not wait on one cell.
        for at in range(len(pixels)):
            rows[at], columns[at] = 4 * _LEVELS * pixels[at] + (at & 3), 4 * pixels[at]
        for offset in range(len(offsets)):
            _count_pairs(rows, columns, side, offsets[offset, 0], offsets[offset, 1], counts)
            _add_properties(counts, darkest, lightest, offsets[offset, 2], totals)
    return totals / (len(corners) * offsets[:, 2].sum())


@njit(cache=True, nogil=True)
def _count_pairs(
    rows: np.ndarray, columns: np.ndarray, side: int, down: int, right: int, counts: np.ndarray
) -> None:
    """`rows` and `columns` give each pixel's place in `counts`, as a pair's first and second.

    Indices are unsigned to spare the check for negative ones.
    """
    width = np.uint64(side - abs(right))
    for line in range(side - down):
        first = np.uint64(line * side + max(0, -right))
        second = np.uint64((line + down) * side + max(0, right))
        for at in range(width):
            counts[rows[first + at] + columns[second + at]] += 1


@njit(cache=True, nogil=True)
def _add_properties(
    counts: np.ndarray, darkest: int, lightest: int, weight: int, totals: np.ndarray
) -> None:
    """Add one matrix's six properties to `totals`, and clear it. An empty one correlates fully."""
    pairs = gaps = squares = sum_i = sum_j = sum_ii = sum_jj = sum_ij = 0
    homogeneity = 0.0
    for i in range(darkest, lightest + 1):
        in_row = by_j = 0
        for j in range(darkest, lightest + 1):
            count = 0
            for lane in range(4):
                cell = np.uint64(4 * (_LEVELS * i + j) + lane)
                count += counts[cell]
                counts[cell] = 0
            in_row, by_j, sum_jj = in_row + count, by_j + count * j, sum_jj + count * j * j
            gaps += count * abs(i - j)
            homogeneity += count * _CLOSENESS[np.uint64(abs(i - j))]
            squares += count * count
        pairs, sum_j, sum_ij = pairs + in_row, sum_j + by_j, sum_ij + by_j * i
        sum_i, sum_ii = sum_i + in_row * i, sum_ii + in_row * i * i
    spread = float(pairs * sum_ii - sum_i**2) * float(pairs * sum_jj - sum_j**2)
    totals[5] += weight * ((pairs * sum_ij - sum_i * sum_j) / math.sqrt(spread) if spread else 1)
    if pairs:
        totals[0] += weight * (sum_ii + sum_jj - 2 * sum_ij) / pairs
        totals[1] += weight * gaps / pairs
        totals[2] += weight * homogeneity / pairs
        totals[3] += weight * squares / pairs**2
        totals[4] += weight * math.sqrt(squares) / pairs
