"""Nine measures of a grain's outline, on scikit-image's definitions of area and perimeter."""

import math

import cv2
import numpy as np
from numba import njit

SHAPE_NAMES = (
    *("convexity", "solidity", "elongation", "roundness", "aspect_rat"),
    *("circ_dellino", "circ_cioni", "rectangularity", "compactness"),
)

# In half pixels from a pixel's centre.
_EDGE_MIDDLES = np.array([[0, 1], [0, -1], [1, 0], [-1, 0]], np.int32)
_CORNERS = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]], np.int32)
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def shape_features(mask: np.ndarray) -> list[float]:
    """The values of `SHAPE_NAMES` for a uint8 mask of one grain."""
    area, perimeter = cv2.countNonZero(mask), _perimeter(mask)
    corners = _hull_corners(mask)
    hull = _fill_hull(_grown_hull(corners, _EDGE_MIDDLES), *mask.shape)
    feret = _widest_span(_grown_hull(_hull_corners(hull), _EDGE_MIDDLES)) / 2
    width, length = sorted(side / 2 for side in cv2.minAreaRect(_grown_hull(corners, _CORNERS))[1])
    return [
        _perimeter(hull) / perimeter,
        area / cv2.countNonZero(hull),
        feret**2 / area,
        4 * area / (math.pi * feret**2),
        length / width,
        perimeter / (2 * math.sqrt(math.pi * area)),
        4 * math.pi * area / perimeter**2,
        perimeter / (2 * length + 2 * width),
        area / (length * width),
    ]


def _hull_corners(mask: np.ndarray) -> np.ndarray:
    found, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.convexHull(np.concatenate(found))


def _grown_hull(corners: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The hull of the given points of each corner pixel, as (x, y) in half pixels."""
    points = 2 * corners.reshape(-1, 1, 2) + offsets
    return cv2.convexHull(points.reshape(-1, 2)).reshape(-1, 2)


def _widest_span(points: np.ndarray) -> float:
    plane = points[:, 0] + 1j * points[:, 1]
    return float(np.abs(plane - plane[:, None]).max())


@njit(cache=True, nogil=True)
def _fill_hull(corners: np.ndarray, height: int, width: int) -> np.ndarray:
    """The pixels whose centres lie in or on a convex polygon that is given in half pixels."""
    first, last = np.full(height, width), np.full(height, -1)
    for corner in range(len(corners)):
        x0, y0 = corners[corner - 1, 0], corners[corner - 1, 1]
        x1, y1 = corners[corner, 0], corners[corner, 1]
        if y0 == y1:
            continue
        for row in range((min(y0, y1) + 1) // 2, max(y0, y1) // 2 + 1):
            crossing = (x0 + (x1 - x0) * (2 * row - y0) / (y1 - y0)) / 2
            first[row] = min(first[row], math.ceil(crossing))
            last[row] = max(last[row], math.floor(crossing))
    hull = np.zeros((height, width), np.uint8)
    for row in range(height):
        hull[row, max(first[row], 0) : last[row] + 1] = 255
    return hull


def _perimeter(mask: np.ndarray) -> float:
    """Benkrid and Crookes's length of the line through the border pixels; at least 1."""
    padded = cv2.copyMakeBorder(mask, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    border = cv2.compare(padded, cv2.erode(padded, _CROSS), cv2.CMP_GT)
    return max(1.0, _border_length(border, cv2.findNonZero(border).reshape(-1, 2)))


@njit(cache=True, nogil=True)
def _border_length(border: np.ndarray, points: np.ndarray) -> float:
    length = 0.0
    for point in range(len(points)):
        x, y = points[point, 0], points[point, 1]
        beside, diagonal = 0, 0
        for step in (-1, 1):
            beside += (border[y + step, x] > 0) + (border[y, x + step] > 0)
            diagonal += (border[y + step, x - 1] > 0) + (border[y + step, x + 1] > 0)
        if 2 <= beside <= 3 and diagonal <= 2:
            length += 1
        elif (beside == 0 and diagonal == 2) or (beside == 1 and diagonal == 3):
            length += math.sqrt(2)
        elif beside == 1 and 1 <= diagonal <= 2:
            length += (1 + math.sqrt(2)) / 2
    return length
