"""A person's corrections to the outlines on a scan. Each is one stroke of the mouse."""

from collections.abc import Mapping, Sequence
from typing import Literal

import cv2
import numpy as np

from volclass.ash.masks import diameter_px, filled, outlines
from volclass.core.errors import InputError

Tool = Literal["remove", "split", "join", "add"]
_SMALLEST_PX = 6
_KEPT_OF_A_CUT = 0.03  # Of the grain's area; less is a sliver that the line shaved off.


def edit_outlines(
    tool: Tool, stroke: np.ndarray, grains: Mapping[int, np.ndarray]
) -> tuple[list[int], list[np.ndarray]]:
    """The keys of the `grains` that go, and the outlines that take their place."""
    stroke = stroke.reshape(-1, 1, 2).astype(np.int32)
    near = {key: outline for key, outline in grains.items() if _boxes_meet(outline, stroke)}
    if tool == "add":
        return [], [_added(stroke, list(near.values()))]
    crossed = {key: outline for key, outline in near.items() if _crosses(stroke, outline)}
    if tool == "remove" and crossed:
        return list(crossed), []
    if tool == "join" and len(crossed) > 1:
        return list(crossed), [_joined(list(crossed.values()))]
    parts = {key: _parts(outline, stroke) for key, outline in crossed.items() if tool == "split"}
    if parted := {key: pieces for key, pieces in parts.items() if len(pieces) > 1}:
        return list(parted), [piece for pieces in parted.values() for piece in pieces]
    raise InputError(
        {
            "remove": "Click inside an outline to remove it.",
            "join": "Draw a line from inside one outline to inside another.",
            "split": "Draw the line right across the outline, from outside it to outside it.",
        }[tool]
    )


def _boxes_meet(one: np.ndarray, other: np.ndarray) -> bool:
    first, second = cv2.boundingRect(one), cv2.boundingRect(other)
    return all(
        first[axis] < second[axis] + second[axis + 2]
        and second[axis] < first[axis] + first[axis + 2]
        for axis in (0, 1)
    )


def _corner(outline: np.ndarray) -> np.ndarray:
    return np.asarray(outline.min(axis=(0, 1)), np.int32)


def _without(outline: np.ndarray, stroke: np.ndarray) -> np.ndarray:
    """The outline's mask, with the stroke rubbed out of it."""
    line = np.vstack([stroke, stroke[-1:]]) - _corner(outline)
    return cv2.polylines(filled(outline), [line], False, 0, 1, cv2.LINE_4)


def _crosses(stroke: np.ndarray, outline: np.ndarray) -> bool:
    return cv2.countNonZero(_without(outline, stroke)) < cv2.countNonZero(filled(outline))


def _parts(outline: np.ndarray, stroke: np.ndarray) -> list[np.ndarray]:
    least = _KEPT_OF_A_CUT * cv2.contourArea(outline)
    pieces = outlines(_without(outline, stroke))
    return [piece + _corner(outline) for piece in pieces if cv2.contourArea(piece) > least]


def _joined(pieces: Sequence[np.ndarray]) -> np.ndarray:
    """Closed by the smallest disc that makes one piece of them, with no mere thread between."""
    corner, (_, _, width, height) = _corner(points := np.vstack(pieces)), cv2.boundingRect(points)
    reach = int(min(map(diameter_px, pieces))) + 2
    mask = np.zeros((height + 2 * reach, width + 2 * reach), np.uint8)
    cv2.drawContours(mask, [piece - corner + reach for piece in pieces], -1, 255, cv2.FILLED)
    outside = cv2.distanceTransform(~mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    for radius in np.geomspace(max(2, reach / 10), reach - 1, 6):
        grown = (outside <= radius).astype(np.uint8)
        closed = cv2.distanceTransform(grown, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) > radius
        if len(found := outlines(mask | closed.astype(np.uint8))) == 1:
            return found[0] + corner - reach
    raise InputError("Those lie too far apart. Remove them, and add the grain by drawing round it.")


def _added(stroke: np.ndarray, others: Sequence[np.ndarray]) -> np.ndarray:
    """What the stroke encloses, less the grains that have outlines already."""
    mask, corner = filled(stroke), _corner(stroke)
    whole = cv2.countNonZero(mask)
    cv2.drawContours(mask, [other - corner for other in others], -1, 0, cv2.FILLED)
    if not (found := outlines(mask)) or diameter_px(found[0]) < _SMALLEST_PX:
        raise InputError("Draw right round the grain's edge.")
    enclosed = cv2.countNonZero(filled(found[0]))
    if cv2.countNonZero(mask) < 0.5 * whole or enclosed > 1.05 * cv2.countNonZero(mask):
        raise InputError("That has an outline already. To draw it again, remove that first.")
    return found[0] + corner
