"""A grain's mask: alpha above 120, its largest outline, filled."""

import math

import cv2
import numpy as np

from volclass.core.errors import InputError

ALPHA_THRESHOLD = 120
NO_GRAIN = "The picture shows no grain."


def opaque(rgba: np.ndarray) -> np.ndarray:
    """255 where alpha is above the threshold, else 0."""
    return cv2.threshold(cv2.extractChannel(rgba, 3), ALPHA_THRESHOLD, 255, cv2.THRESH_BINARY)[1]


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


def filled(outline: np.ndarray) -> np.ndarray:
    """255 within an outline and 0 around it, over its bounding box."""
    left, top, width, height = cv2.boundingRect(outline)
    mask = np.zeros((height, width), np.uint8)
    return cv2.drawContours(mask, [outline], 0, 255, cv2.FILLED, offset=(-left, -top))


def cut_out(pixels: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """RGBA over an outline's bounding box: opaque within it, and all zero around it."""
    left, top, width, height = cv2.boundingRect(outline)
    box = pixels[top : top + height, left : left + width]
    mask = filled(outline)
    rgba = box if box.shape[2] == 4 else cv2.cvtColor(box, cv2.COLOR_RGB2RGBA)
    return cv2.insertChannel(mask, cv2.copyTo(rgba, mask), 3)
