"""A grain's mask, and the grain as a network and a perceptual hash see it."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from volclass.ash.pictures import resized
from volclass.core.errors import InputError

_ALPHA_THRESHOLD = 120
NO_GRAIN = "The picture shows no grain."
_RADIUS_PX = 24
"""That of a disc with the grain's area, once it is rescaled."""
_REACH = 1.3
_BLUR_PX = 2
_RINGS, _ANGLES, _HARMONICS = 6, 64, 8
HASH_NAMES = tuple(f"ring {r} harmonic {h}" for h in range(_HARMONICS) for r in range(_RINGS))


def opaque(rgba: np.ndarray) -> np.ndarray:
    """255 where alpha is above the threshold, else 0."""
    return cv2.threshold(cv2.extractChannel(rgba, 3), _ALPHA_THRESHOLD, 255, cv2.THRESH_BINARY)[1]


def outlines(mask: np.ndarray) -> list[np.ndarray]:
    """The outer outlines in a uint8 mask, the largest first."""
    found, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return sorted(found, key=cv2.contourArea, reverse=True)


def largest_outline(mask: np.ndarray) -> np.ndarray:
    if not (found := outlines(mask)):
        raise InputError(NO_GRAIN)
    return found[0]


def diameter_px(outline: np.ndarray) -> float:
    """That of a circle with the same area."""
    return 2 * math.sqrt(cv2.contourArea(outline) / math.pi)


def solidity(outline: np.ndarray) -> float:
    """The share of its convex hull that an outline fills."""
    return cv2.contourArea(outline) / max(cv2.contourArea(cv2.convexHull(outline)), 1e-9)


def filled(outline: np.ndarray) -> np.ndarray:
    """255 within an outline and 0 around it, over its bounding box."""
    left, top, width, height = cv2.boundingRect(outline)
    mask = np.zeros((height, width), np.uint8)
    return cv2.drawContours(mask, [outline], 0, 255, cv2.FILLED, offset=(-left, -top))


def drawn(shapes: Sequence[np.ndarray], like: np.ndarray) -> np.ndarray:
    """255 within the outlines, which must not overlap, on a picture of that size."""
    return cv2.drawContours(np.zeros(like.shape[:2], np.uint8), shapes, -1, 255, cv2.FILLED)


def picture_edge(like: np.ndarray) -> np.ndarray:
    """True in the outermost rows and columns."""
    edge = np.ones(like.shape[:2], bool)
    edge[1:-1, 1:-1] = False
    return edge


def cropped(pixels: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """A view of the bounding box of an outline or a mask."""
    left, top, width, height = cv2.boundingRect(shape)
    return pixels[top : top + height, left : left + width]


def thickness_px(mask: np.ndarray) -> float:
    """The diameter of the largest disc that fits in."""
    return 2 * float(cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 5).max())


def disc(radius: float) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius) + 1,) * 2)


def dilated(picture: np.ndarray, radius: float) -> np.ndarray:
    return cv2.dilate(picture, disc(radius))


def eroded(picture: np.ndarray, radius: float) -> np.ndarray:
    return cv2.erode(picture, disc(radius))


def closed(mask: np.ndarray, radius: float) -> np.ndarray:
    """With the gaps filled that a disc of that radius does not fit in."""
    return cv2.morphologyEx(mask, cv2.MORPH_CLOSE, disc(radius))


def opened(mask: np.ndarray, radius: float) -> np.ndarray:
    """Without the parts that a disc of that radius does not fit in."""
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc(radius))


def touching(mask: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The connected parts of a mask that hold any of the `seeds`."""
    count, numbers = cv2.connectedComponents(mask, connectivity=4)
    parts = np.asarray(numbers, np.int32)
    kept = np.zeros(count, np.uint8)
    kept[parts[(seeds > 0) & (mask > 0)]] = 255
    return kept.take(parts)


def contrast(pixels: np.ndarray, background: np.ndarray) -> np.ndarray:
    """The largest difference in red, green or blue."""
    return _channel_maximum(cv2.absdiff(pixels, background))


def slopes(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The steepest channel's gradient across and down a float picture, in grey levels a pixel."""
    across, down = (cv2.Sobel(rgb, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
    return _channel_maximum(np.abs(across, out=across)), _channel_maximum(np.abs(down, out=down))


def _channel_maximum(channels: np.ndarray) -> np.ndarray:
    if channels.ndim == 2:
        return channels
    if channels.dtype != np.uint8:  # Copies of a float picture's channels would cost more.
        return np.maximum(np.maximum(channels[..., 0], channels[..., 1]), channels[..., 2])
    first, second, third = cv2.split(channels)
    return cv2.max(cv2.max(first, second), third)


def cut_out(pixels: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """RGBA over an outline's bounding box: opaque within it, and all zero around it."""
    box, mask = cropped(pixels, outline), filled(outline)
    rgba = box if box.shape[2] == 4 else cv2.cvtColor(box, cv2.COLOR_RGB2RGBA)
    return cv2.insertChannel(mask, cv2.copyTo(rgba, mask), 3)


def input_image(grain: np.ndarray, size_px: int) -> np.ndarray:
    """The RGBA grain, centred in a square that its enclosing circle just fills.

    So any turn of it stays in the square, and magnification and margins make no difference.
    Colour is premultiplied by alpha: nothing of the background shows through.
    """
    grain = _oriented(grain)
    found, _ = cv2.findContours(grain[..., 3], cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    points = np.concatenate(found)
    middle, radius = cv2.minEnclosingCircle(points)
    scale = size_px / (2 * radius + 2)
    scaled = _premultiplied(cropped(grain, points), scale)
    size = scaled.shape[1::-1]
    x, y = (
        int(np.clip(round(size_px / 2 - (centre - start + 0.5) * scale), 0, size_px - length))
        for centre, start, length in zip(middle, cv2.boundingRect(points)[:2], size, strict=True)
    )
    square = np.zeros((size_px, size_px, 4), np.uint8)
    square[y : y + size[1], x : x + size[0]] = scaled
    return square


def _premultiplied(rgba: np.ndarray, scale: float) -> np.ndarray:
    return resized(cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA), scale, cv2.INTER_LINEAR)


def _oriented(grain: np.ndarray) -> np.ndarray:
    """Of its eight quarter turns and mirror images, the one whose tail points right and down."""
    moments = cv2.moments(np.ascontiguousarray(grain[..., 3]), binaryImage=True)
    right, down = moments["mu30"] + moments["mu12"], moments["mu03"] + moments["mu21"]
    grain = cv2.flip(grain, 1) if right < 0 else grain
    grain = cv2.flip(grain, 0) if down < 0 else grain
    return cv2.transpose(grain) if abs(down) > abs(right) else grain


def perceptual_hash(grain: np.ndarray) -> np.ndarray:
    """How an RGBA grain's brightness varies round each of some rings about its centre.

    Turning, mirroring, resizing, compressing or brightening the picture hardly changes it.
    """
    scale = _RADIUS_PX / np.sqrt(cv2.sumElems(grain)[3] / 255 / np.pi)
    small = _premultiplied(cropped(grain, grain[..., 3]), scale)
    small = np.pad(small, [[3 * _BLUR_PX]] * 2 + [[0]])
    grey, alpha = small[..., :3].mean(axis=2), small[..., 3].astype(float)
    # With the alpha in it, a black silhouette has a hash too.
    picture = cv2.GaussianBlur(grey / max(grey.sum(), 1) + alpha / alpha.sum(), (0, 0), _BLUR_PX)
    moments = cv2.moments(alpha)
    centre = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    reach = _REACH * np.sqrt(moments["m00"] / 255 / np.pi)
    flags = cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS
    polar = cv2.warpPolar(picture * alpha.sum() / 255, (4 * _RINGS, _ANGLES), centre, reach, flags)
    rings = polar.reshape(_ANGLES, _RINGS, -1).mean(axis=2)
    return np.abs(np.fft.rfft(rings, axis=0))[:_HARMONICS].ravel()
