"""Synthetic ash: cut-outs in class folders, from samples that differ as real ones do."""

from dataclasses import astuple, dataclass
from datetime import date, timedelta
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from volclass.ash.pictures import encode_picture
from volclass.core.output import write_table

_SIZE_PX = 128
_SECOND_VIEWS = 0.1
_MISLABELLED = 0.06


@dataclass(frozen=True)
class _Look:
    """What is typical of a class. Each grain strays from it."""

    colours: ArrayLike
    corners: float
    rounding: float
    mottling: float
    gloss: float
    vesicles: float
    stains: float


_LOOKS = {
    "altered": _Look(((140, 104, 76), (196, 172, 128), (122, 104, 90)), 11, 4.0, 1.0, 0.1, 0, 0.6),
    "free_crystal": _Look(((206, 204, 194), (186, 182, 160), (84, 86, 64)), 5, 0.8, 0.3, 0.8, 0, 0),
    "juvenile": _Look(((44, 40, 40), (74, 56, 38), (112, 100, 84)), 9, 0.8, 0.6, 1.0, 6, 0),
    "lithic": _Look(((104, 102, 100), (66, 66, 70), (146, 138, 126)), 8, 2.4, 1.0, 0.2, 0.4, 0.1),
}
# The shares of those classes in each sample, as an eruption turns from phreatic to magmatic.
_MIXES = (
    (0.48, 0.15, 0.00, 0.37),
    (0.38, 0.15, 0.07, 0.40),
    (0.25, 0.20, 0.18, 0.37),
    (0.18, 0.20, 0.32, 0.30),
    (0.13, 0.17, 0.50, 0.20),
    (0.10, 0.17, 0.58, 0.15),
)


def write_particles(folder: Path, count: int, seed: int) -> None:
    """Write `count` pictures and their `labels.csv`. Some show one grain twice; some are wrong."""
    rng = np.random.default_rng(seed)
    rows = []
    for number, size in enumerate(map(len, np.array_split(range(count), len(_MIXES)))):
        sample = f"S{number + 1}"
        cast = (1 + rng.normal(0, 0.04) * np.array([1, 0, -1])) * rng.normal(1, 0.08)
        day = date(2031, 3, 1) + timedelta(days=4 * number)
        for grain, view, label, pixels in _sample_pictures(rng, size, _MIXES[number], cast):
            file = f"{label}/{sample}_{grain:03d}_{view}.png"
            (folder / label).mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes(encode_picture(pixels))
            rows.append((file, label, f"{sample}-{grain:03d}", sample, str(day), "phi0phi1"))
    columns = ["file", "label", "grain", "sample", "date", "size_fraction"]
    write_table(pd.DataFrame(rows, columns=columns), folder / "labels.csv")


def _sample_pictures(
    rng: np.random.Generator, count: int, mix: tuple[float, ...], cast: np.ndarray
) -> list[tuple[int, int, str, np.ndarray]]:
    """Rows of (grain, view, label, pixels)."""
    classes = list(_LOOKS)
    twice = int(count * _SECOND_VIEWS)
    quantiles = (np.arange(count - twice) + rng.random()) / (count - twice)
    pictures = []
    for grain, kind in enumerate(rng.permutation(np.searchsorted(np.cumsum(mix), quantiles))):
        label = classes[rng.choice(len(mix), p=mix) if rng.random() < _MISLABELLED else kind]
        pixels = draw_particle(rng, classes[kind], cast)
        pictures.append((grain, 1, label, pixels))
        if grain < twice:
            blurred = np.dstack([cv2.GaussianBlur(pixels[..., :3], (0, 0), 1.1), pixels[..., 3]])
            pictures.append((grain, 2, label, blurred))
    return pictures


def draw_particle(rng: np.random.Generator, kind: str, cast: np.ndarray | float = 1) -> np.ndarray:
    """One RGBA grain of a class, under a light that multiplies red, green and blue by `cast`."""
    look = _blend(_LOOKS[kind], _LOOKS[rng.choice(list(_LOOKS))], rng.beta(1.5, 3.5))
    pits = _discs(rng, rng.poisson(look.vesicles * _stray(rng)))
    mask = _silhouette(rng, look)
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 5)
    roughness = look.mottling * _stray(rng)
    height = 3 * np.sqrt(depth) + _facets(rng) + 0.7 * roughness * _noise(rng, 2.5) - pits
    slope_y, slope_x = np.gradient(cv2.GaussianBlur(height, (0, 0), 0.8))
    lit = (0.8 + 0.4 * slope_x + 0.45 * slope_y) / np.sqrt(1 + slope_x**2 + slope_y**2)
    colour = rng.choice(look.colours) * rng.normal(1, 0.14) + rng.normal(0, 1.2, 3)
    rust = np.clip((look.stains * _stray(rng)) * (_noise(rng, 7) + 0.3), 0, 0.8)[..., None]
    surface = colour * (1 - rust) + np.array([132, 88, 58]) * rust
    specks = 0.1 * _noise(rng, 0.7) + 0.09 * _noise(rng, 4) - 0.3 * (_noise(rng, 1.4) > 2.1)
    shade = (0.55 + 0.6 * lit.clip(0) - 0.08 * pits) * (1 + roughness * specks)
    glints = look.gloss * _stray(rng) * 150 * lit.clip(0, 1) ** 60 * (_noise(rng, 1.5) > 0.3)
    rgb = (surface * shade[..., None] + glints[..., None]) * cast
    rgb = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.3, 0.9))
    return np.dstack([rgb.clip(0, 255).astype(np.uint8), mask])


def _blend(own: _Look, other: _Look, weight: float) -> _Look:
    """Real classes grade into each other: a lithic may be half altered, a juvenile dull."""
    traits = zip(astuple(own), astuple(other), strict=True)
    return _Look(*((1 - weight) * np.array(a) + weight * np.array(b) for a, b in traits))


def _stray(rng: np.random.Generator) -> float:
    return float(rng.lognormal(-0.1, 0.45))


def _noise(rng: np.random.Generator, scale_px: float) -> np.ndarray:
    field = cv2.GaussianBlur(rng.standard_normal((_SIZE_PX,) * 2, np.float32), (0, 0), scale_px)
    return (field - field.mean()) / field.std()


def _silhouette(rng: np.random.Generator, look: _Look) -> np.ndarray:
    corners = max(5, round(look.corners) + int(rng.integers(-2, 3)))
    angles = (np.arange(corners) + rng.uniform(-0.35, 0.35, corners)) * 2 * np.pi / corners
    points = rng.uniform(0.72, 1, corners) * np.exp(1j * angles)
    points = (points.real + 1j * points.imag * rng.uniform(0.62, 1)) * np.exp(7j * rng.random())
    points = points * rng.uniform(44, 58) + (1 + 1j) * _SIZE_PX / 2
    polygon = np.zeros((_SIZE_PX, _SIZE_PX), np.float32)
    cv2.fillPoly(polygon, [np.column_stack([points.real, points.imag]).astype(np.int32)], 1)
    for _ in range(rng.poisson(look.vesicles / 4)):  # The walls of burst bubbles.
        bite = (points[rng.integers(corners)] + points[rng.integers(corners)] / 9) * 0.9
        cv2.circle(polygon, (int(bite.real), int(bite.imag)), int(rng.integers(5, 13)), 0, -1)
    worn = cv2.GaussianBlur(polygon, (0, 0), 0.7 + look.rounding * _stray(rng))
    return np.where(worn * (1 + 0.14 * look.mottling * _noise(rng, 2)) > 0.5, 255, 0).astype("u1")


def _facets(rng: np.random.Generator) -> np.ndarray:
    """A relief of flat faces that meet in ridges."""
    y, x = np.mgrid[:_SIZE_PX, :_SIZE_PX] - _SIZE_PX / 2
    faces = rng.normal(0, [0.35, 0.35, 4], (6, 3))
    return np.min([tilt_x * x + tilt_y * y + lift for tilt_x, tilt_y, lift in faces], axis=0)


def _discs(rng: np.random.Generator, count: int) -> np.ndarray:
    pits = np.zeros((_SIZE_PX, _SIZE_PX), np.float32)
    for x, y, radius in rng.integers([28, 28, 3], [100, 100, 8], (count, 3)).tolist():
        cv2.circle(pits, (x, y), radius, radius * 0.7, -1)
    return cv2.GaussianBlur(pits, (0, 0), 1.4)
