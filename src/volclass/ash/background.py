"""Telling grains, and clumps of them, from the background that they lie on.

The background is what is smooth and reaches the border, whatever its colour. Continued under the
grains, it follows uneven light and tile seams. The sizes here suit a picture that is shrunk until
its grains are about `GRAIN_PX` across. Outlines are then traced at full size.

With `released`, every step is that of preprocessing version 1, whose outlines must not change.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from volclass.ash.masks import (
    closed,
    contrast,
    cropped,
    diameter_px,
    dilated,
    drawn,
    eroded,
    filled,
    opaque,
    opened,
    outlines,
    picture_edge,
    slopes,
    solidity,
    thickness_px,
    touching,
)
from volclass.ash.pictures import resized

GRAIN_PX = 90
SMALLEST_GRAIN_PX = 12
_FAINTEST_EDGE = 1.2  # Grey levels a pixel, just above the steps between a JPEG's blocks.
_EDGE_TO_NOISE = 3.5
_TOLERANCE_TO_EDGE = 2.5
_STEEPEST_SEAM = 10
_DUST = 0.15  # Of the typical grain's diameter.
_EDGE_LEVEL = 0.25  # Of the contrast just inside the edge.
Border = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class Blobs:
    pixels: np.ndarray
    shrunk: np.ndarray
    """The picture at the working scale, which the fields below share."""
    mask: np.ndarray
    """255 on grains, generously."""
    gaps: np.ndarray
    """True where a patch looks just like the background, though grains may enclose it."""
    bare: np.ndarray
    """255 on the open background."""
    background: np.ndarray
    """The picture as it would be without grains."""
    tolerance: float
    """How far, in grey levels, the background strays from `background`."""
    view: np.ndarray | None = None
    """255 within the field of view, if the picture has margins."""
    marks: list[np.ndarray] = field(default_factory=list)
    """The outlines of captions, rulers and scratches, which `mask` leaves out."""
    shadows: np.ndarray | None = None
    released: bool = False
    fills: bool = False
    """Whether the picture is cropped to one grain, which its edge then does not cut."""

    @property
    def scale(self) -> float:
        return max(self.shrunk.shape[:2]) / max(self.pixels.shape[:2])

    @cached_property
    def outlines(self) -> list[np.ndarray]:
        """The largest first."""
        return outlines(self.mask if self.shrunk.shape[2] == 4 else opened(self.mask, 2))

    @cached_property
    def typical_px(self) -> float:
        """A usual grain's diameter in `shrunk`. It goes by thickness, which clumps do not raise."""
        solid = self.outlines if self.released else list(filter(self._is_solid, self.outlines))
        thickness = np.sort([thickness_px(filled(blob)) for blob in solid or self.outlines] or [1])
        # Weighted so that neither much dust nor a few large grains decide.
        weights = np.cumsum(thickness**2)
        return 1.2 * float(thickness[np.searchsorted(weights, 0.4 * weights[-1])])

    def dust_px(self, smallest_px: float | None = None) -> float:
        """The diameter in `pixels` below which a thing is dust."""
        return smallest_px or max(SMALLEST_GRAIN_PX, _DUST * self.typical_px / self.scale)

    def grain_sized(self, smallest_px: float | None = None) -> list[np.ndarray]:
        """The outlines that are not dust."""
        smallest = self.dust_px(smallest_px) * self.scale
        return [blob for blob in self.outlines if diameter_px(blob) >= smallest]

    def is_cut(self, outline: np.ndarray) -> bool:
        left, top, width, height = cv2.boundingRect(outline)
        rows, columns = self.shrunk.shape[:2]
        if min(left, top, columns - left - width, rows - top - height) <= 0:
            return not (self.fills and width > columns / 2 and height > rows / 2)
        return self.view is not None and not self._within[outline[:, 0, 1], outline[:, 0, 0]].all()

    def on(self, bare: np.ndarray) -> "Blobs":
        """Found again, given a better idea of where the open background is."""
        return replace(_stand_out(self, softened(self.shrunk), bare), marks=self.marks)

    @cached_property
    def _within(self) -> np.ndarray:
        return eroded(np.asarray(self.view), 2)

    def _is_solid(self, outline: np.ndarray) -> bool:
        """Not a loop of scratches or of grains, which would pass for one thick grain."""
        return bool(cropped(self.gaps, outline)[filled(outline) > 0].mean() < 0.3)


def blobs_at(
    pixels: np.ndarray, scale: float, view: np.ndarray | None = None, released: bool = False
) -> Blobs:
    """In RGB the background is worked out; in RGBA it is what is transparent."""
    shrunk = resized(pixels, scale)
    if shrunk.shape[2] == 4:
        mask = opaque(shrunk)
        return Blobs(pixels, shrunk, mask, mask == 0, ~mask, shrunk, 0, released=released)
    soft = softened(shrunk)
    across, down = slopes(soft)
    slope = cv2.magnitude(across, down)
    if view is not None:
        view = np.uint8(255) * (cv2.resize(view, slope.shape[::-1]) == 255)
    # The second line lies inside a thin frame, if the picture has one.
    lines = [_border(slope.shape, view, inset) for inset in ([2] if released else [2, 8])]
    border = tuple(np.concatenate(lines, axis=1))
    seen = slope[::3, ::3] if view is None else slope[::3, ::3][view[::3, ::3] > 0]
    noise = min(np.median(slope[line]) for line in lines)
    if not released:  # Grains may cover most of the border.
        noise = min(noise, 2 * np.quantile(slope[border], 0.25))
    noise = max(noise, np.quantile(seen, 0.15))
    steep = max(_FAINTEST_EDGE, _EDGE_TO_NOISE * float(noise))
    tolerance = _TOLERANCE_TO_EDGE * steep
    steps = np.uint8(255) * (slope > steep)
    if view is not None:
        steps |= ~view
    seams = _seams(across, down, steep) | _seams(down.T, across.T, steep).T
    if not released:  # A ruler's edge is as straight, but steeper.
        seams &= ~dilated(np.uint8(255) * (slope > max(_STEEPEST_SEAM, 2 * steep)), 3)
    edges = steps & ~(seams if view is None else seams & view)
    bare = _open_background(opened(~edges, 4), shrunk, border)
    if not released and seams.any():
        bare &= ~_grains_in_line(bare, opened(~steps, 4), soft, tolerance)
    flat = Blobs(
        pixels, shrunk, edges, edges == 0, bare, shrunk, tolerance, view, released=released
    )
    return _stand_out(flat, soft, bare, edges)


def softened(rgb: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(rgb.astype(np.float32), (0, 0), 0.9)


def trace(blobs: Blobs, outline: np.ndarray, picture: np.ndarray) -> list[np.ndarray]:
    """A rough outline redrawn, part of the way up the grain's edge, in `pixels` or `shrunk`.

    It may fall into pieces, of which the largest comes first.
    """
    size = np.array(blobs.shrunk.shape[1::-1])
    start = np.maximum(outline.min(axis=(0, 1)) - 4, 0)
    stop = np.minimum(outline.max(axis=(0, 1)) + 5, size)
    zoom = picture.shape[1::-1] / size
    (left, top), (right, bottom) = np.rint([start * zoom, stop * zoom]).astype(int)
    pixels, box = picture[top:bottom, left:right], np.s_[start[1] : stop[1], start[0] : stop[0]]

    def enlarged(small: np.ndarray) -> np.ndarray:
        return cv2.resize(small, pixels.shape[1::-1])

    rough = np.zeros_like(blobs.mask[box])
    cv2.drawContours(rough, [outline], 0, 255, cv2.FILLED, offset=(-start).tolist())
    # Sharp corners that the rough outline lost belong to it; a neighbour's body does not.
    neighbours = opened(blobs.mask[box] & ~rough, 2)
    reach = enlarged(cv2.subtract(dilated(rough, 3), neighbours)) > 127
    if pixels.shape[2] == 4:
        body = opaque(pixels) > 0
    else:
        background, core = enlarged(blobs.background[box]), enlarged(eroded(rough, 3))
        body = _stands_out(pixels, background, blobs.tolerance, zoom[0]) | (core > 127)
    if blobs.shadows is not None:
        body &= enlarged(blobs.shadows[box]) < 128
    traced = outlines((body & reach).astype(np.uint8)) or outlines(enlarged(rough))
    return [piece + np.array([left, top], np.int32) for piece in traced]


def _stand_out(
    blobs: Blobs, soft: np.ndarray, bare: np.ndarray, edges: np.ndarray | None = None
) -> Blobs:
    background = _continued(blobs.shrunk, bare)
    difference = contrast(soft, background.astype(np.float32))
    unlike = np.uint8(255) * (difference > blobs.tolerance) & ~bare
    textured = eroded(~bare, 3)
    mask = closed(unlike | textured, 1)
    gaps = blobs.gaps | (bare > 0) if edges is None else opened(~(unlike | edges), 2) > 0
    if blobs.view is not None:
        mask &= blobs.view
    return replace(blobs, mask=mask, gaps=gaps, bare=bare, background=background)


def _seams(across: np.ndarray, along: np.ndarray, steep: float) -> np.ndarray:
    """Steps that run straight down the picture for longer than any grain's edge does."""
    step = np.ascontiguousarray(np.uint8(255) * ((across > steep / 2) & (along < steep)))
    persistent = cv2.blur(step, (1, 5 * GRAIN_PX), borderType=cv2.BORDER_CONSTANT) > 255 * 0.3
    return step * persistent


def _grains_in_line(
    bare: np.ndarray, smooth: np.ndarray, soft: np.ndarray, tolerance: float
) -> np.ndarray:
    """Smooth grains that joined the background because their edges, in line, passed for a seam.

    `smooth` takes every step for an edge, so in it they are small patches of another colour.
    """
    _, regions, stats, _ = cv2.connectedComponentsWithStats(smooth & bare, connectivity=4)
    areas = stats[:, cv2.CC_STAT_AREA] * (np.arange(len(stats)) > 0)
    sure = (np.uint8(255) * (areas >= min(6 * GRAIN_PX**2, max(1, areas.max())))).take(regions)
    if not (others := opened(bare & ~sure, 3)).any():
        return others
    background = _continued(cv2.convertScaleAbs(soft), sure).astype(np.float32)
    unlike = np.uint8(255) * (contrast(soft, background) > 3 * tolerance)
    # A tile's corner is ragged with the grains on it, or reaches the picture's edge.
    others &= ~touching(others, picture_edge(others))
    # A grain's smooth part may be ragged too, but not the whole grain.
    parts, wholes = opened(others & unlike, 3), touching(opened(unlike & ~sure, 3), others)
    faces, bodies = (
        drawn([patch for patch in outlines(mask) if solidity(patch) > least], bare)
        for mask, least in ((parts, 0.85), (wholes, 0.9))
    )
    return dilated(faces | bodies, 3) & ~sure


def _border(shape: tuple[int, ...], view: np.ndarray | None, inset: int) -> Border:
    """The rows and columns of a line just inside the picture's edge, or the field of view's."""
    if view is not None:
        depth = cv2.distanceTransform(np.pad(view, 1), cv2.DIST_C, 3)[1:-1, 1:-1]
        return np.nonzero(depth == min(inset + 3, depth.max()))
    rows, columns = np.indices(shape, sparse=True)
    ends = [inset := min(inset, (min(shape) - 1) // 2), -1 - inset]
    sides = np.broadcast_arrays(rows[ends], columns), np.broadcast_arrays(rows, columns[:, ends])
    return tuple(np.concatenate([side[axis].ravel() for side in sides]) for axis in (0, 1))


def _open_background(smooth: np.ndarray, rgb: np.ndarray, border: Border) -> np.ndarray:
    """The smooth region along most of the border, and those that only seams part from it."""
    count, regions, stats, _ = cv2.connectedComponentsWithStats(smooth, connectivity=4)
    along_border = np.bincount(regions[border], minlength=count)
    along_border[0] = 0
    if not along_border.any():
        return np.zeros_like(smooth)
    main = along_border.argmax()
    areas = stats[:, cv2.CC_STAT_AREA]
    sampled = regions[::2, ::2].ravel()
    sizes = np.bincount(sampled, minlength=count).clip(1)
    sums = [np.bincount(sampled, channel.ravel(), count) for channel in cv2.split(rgb[::2, ::2])]
    colours = np.transpose(sums / sizes)
    darkest, lightest = np.quantile(rgb[border][smooth[border] > 0], [0.1, 0.9], axis=0)
    alike = ((colours > darkest - 20) & (colours < lightest + 20)).all(axis=1)
    wide = areas > min(2 * GRAIN_PX**2, areas[main])
    is_background = alike & (wide | (along_border > GRAIN_PX / 6))
    is_background[main], is_background[0] = True, False
    return (np.uint8(255) * is_background).take(np.asarray(regions, np.int32))


def _continued(rgb: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The `known` pixels, smoothed, and carried across the others by a pyramid of averages."""
    weighted = cv2.copyTo(cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA), known)
    levels = [cv2.pyrDown(weighted.astype(np.float32))]
    while max(levels[-1].shape[:2]) > 1:
        levels.append(cv2.pyrDown(levels[-1], borderType=cv2.BORDER_REPLICATE))
    total = levels.pop() + 1e-6
    for level in reversed(levels):
        total = level + 0.05 * cv2.resize(total, level.shape[1::-1])
    background = cv2.convertScaleAbs(255 * total[..., :3] / total[..., 3:])
    return cv2.resize(background, rgb.shape[1::-1])


def _stands_out(
    pixels: np.ndarray, background: np.ndarray, tolerance: float, zoom: float
) -> np.ndarray:
    """Crisp where the contrast is high, and smoothed where it is near the `tolerance`."""
    difference: np.ndarray = contrast(pixels, background).astype(np.float32)
    clear = cv2.GaussianBlur(np.minimum(difference, 2 * tolerance), (0, 0), 0.5 + 0.4 * zoom)
    difference = cv2.GaussianBlur(difference, (0, 0), 0.5)
    nearby = cv2.dilate(difference, np.ones((2 * round(1.5 + zoom / 4) + 1,) * 2))
    body = (difference > _EDGE_LEVEL * nearby) & (clear > tolerance)
    return cv2.medianBlur(body.astype(np.uint8), 3) > 0
