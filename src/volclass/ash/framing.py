"""A grain as a network sees it."""

from collections.abc import Sequence

import cv2
import numpy as np


def frame_grain(grain: np.ndarray, size_px: int) -> np.ndarray:
    """The RGBA grain, centred in a square that its enclosing circle just fills.

    So any turn of it stays in the frame, and magnification and margins make no difference.
    Colour is premultiplied by alpha: nothing of the ground shows through.
    """
    grain = _posed(grain)
    outlines, _ = cv2.findContours(
        np.ascontiguousarray(grain[..., 3]), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    points = np.concatenate(outlines)
    (centre_x, centre_y), radius = cv2.minEnclosingCircle(points)
    box, scale = cv2.boundingRect(points), size_px / (2 * radius + 2)
    resized = scaled_crop(grain, box, scale)
    size = resized.shape[1::-1]
    x, y = (
        int(np.clip(round(size_px / 2 - (centre - start + 0.5) * scale), 0, size_px - length))
        for centre, start, length in zip((centre_x, centre_y), box[:2], size, strict=True)
    )
    frame = np.zeros((size_px, size_px, 4), np.uint8)
    frame[y : y + size[1], x : x + size[0]] = resized
    return frame


def scaled_crop(grain: np.ndarray, box: Sequence[int], scale: float) -> np.ndarray:
    """The part of an RGBA grain in `box`, resized, with its colour premultiplied by alpha."""
    left, top, width, height = box
    crop = np.ascontiguousarray(grain[top : top + height, left : left + width])
    return cv2.resize(
        cv2.cvtColor(crop, cv2.COLOR_RGBA2mRGBA),
        (max(1, round(width * scale)), max(1, round(height * scale))),
        interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR,
    )


def _posed(grain: np.ndarray) -> np.ndarray:
    """Of its eight quarter turns and mirror images, the one whose tail points right and down."""
    moments = cv2.moments(np.ascontiguousarray(grain[..., 3]), binaryImage=True)
    right, down = moments["mu30"] + moments["mu12"], moments["mu03"] + moments["mu21"]
    grain = cv2.flip(grain, 1) if right < 0 else grain
    grain = cv2.flip(grain, 0) if down < 0 else grain
    return cv2.transpose(grain) if abs(down) > abs(right) else grain
