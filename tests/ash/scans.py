"""Slide scans composed from cut-outs, so that the place of every grain is known."""

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np

from volclass.ash.masks import filled

Background = Literal["white", "black", "uneven"]
Placed = tuple[int, int, np.ndarray]


def compose_scan(
    grains: Sequence[np.ndarray],
    background: Background,
    seed: int,
    touching: float = 0,
    side_px: int = 0,
) -> tuple[np.ndarray, list[Placed]]:
    """An RGB scan with dust and noise, and the (left, top, mask) of each RGBA grain on it.

    About the share `touching` of the grains slide up to the one before until they overlap a little.
    """
    rng = np.random.default_rng(seed)
    across = int(np.ceil(np.sqrt(len(grains))))
    cell = side_px // across or int(1.4 * max(max(grain.shape[:2]) for grain in grains))
    scan = _background(rng, background, side_px or cell * across)
    for x, y in rng.integers(0, len(scan), (len(grains), 2)).tolist():
        cv2.circle(scan, (x, y), int(rng.integers(1, 2 + cell // 80)), (120, 115, 110), -1)
    taken = np.zeros(scan.shape[:2], bool)
    placed: list[Placed] = []
    for number, grain in enumerate(grains):
        mask = grain[..., 3] > 120
        spare = cell - np.array(mask.shape)
        corner = np.array(divmod(number, across)) * cell + spare * rng.uniform(0.2, 0.8, 2)
        if number % across and rng.random() < touching:
            left, top, last = placed[-1]
            target = np.array([top, left]) + (np.array(last.shape) - mask.shape) / 2
            corner = _slide(taken, mask, corner, target.clip(2))
        top, left = corner.astype(int).tolist()
        box = np.s_[top : top + mask.shape[0], left : left + mask.shape[1]]
        alpha = grain[..., 3:] / 255
        scan[box] = np.rint(alpha * grain[..., :3] + (1 - alpha) * scan[box])
        taken[box] |= mask
        placed.append((left, top, mask))
    for row in range(0, len(scan), 500):
        strip = scan[row : row + 500]
        strip[:] = np.rint(strip + rng.standard_normal(strip.shape, np.float32)).clip(0, 255)
    return scan, placed


def overlaps(placed: Sequence[Placed], outlines: Sequence[np.ndarray]) -> list[tuple[float, int]]:
    """For each placed grain, its best intersection over union with an outline, and which one."""
    boxes = np.array([cv2.boundingRect(outline) for outline in outlines]).reshape(-1, 4)
    best = []
    for left, top, mask in placed:
        start, stop = np.array([left, top]), np.array([left, top]) + mask.shape[::-1]
        near = ((boxes[:, :2] < stop) & (boxes[:, :2] + boxes[:, 2:] > start)).all(axis=1)
        scores = [(0.0, -1)]
        for number in np.flatnonzero(near).tolist():
            drawn = np.zeros(mask.shape, np.uint8)
            cv2.drawContours(drawn, outlines, number, 1, cv2.FILLED, offset=(-left, -top))
            both = drawn[mask].sum()
            union = mask.sum() + cv2.countNonZero(filled(outlines[number])) - both
            scores.append((float(both / union), number))
        best.append(max(scores))
    return best


def _background(rng: np.random.Generator, background: Background, side_px: int) -> np.ndarray:
    if background != "uneven":
        return np.full((side_px, side_px, 3), 252 if background == "white" else 3, np.uint8)
    light = cv2.resize(rng.uniform(125, 185, (3, 3)), (1000, 1000), interpolation=cv2.INTER_CUBIC)
    tiles = np.kron(rng.uniform(-5, 5, (5, 4)), np.ones((200, 250)))
    tinted = ((light + tiles)[..., None] * [0.98, 1, 1.01]).astype(np.uint8)
    return cv2.resize(tinted, (side_px, side_px))


def _slide(
    taken: np.ndarray, mask: np.ndarray, corner: np.ndarray, target: np.ndarray
) -> np.ndarray:
    for place in np.linspace(corner, target, int(np.abs(target - corner).max()) + 1):
        top, left = place.astype(int)
        under = taken[top : top + mask.shape[0], left : left + mask.shape[1]]
        if (under & mask).sum() > 0.003 * mask.sum():
            return place
    return corner
