"""A scan's grains: their cut-outs, names, places and sizes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

import cv2
import numpy as np
import pandas as pd

from volclass.ash.background import Blobs
from volclass.ash.masks import cut_out, filled
from volclass.ash.pictures import MAX_GRAIN_PIXELS, decode_picture, encode_picture, resized
from volclass.ash.segmentation import Segmentation, segment

_CUT_OUT_NAME = re.compile(r"(.+)_x\d{5}_y\d{5}\.png")
_PLACE_COLUMNS = ["x", "y", "left", "top", "width", "height", "area_px", "length_px", "breadth_px"]
MEASURED_COLUMNS = ["image", *_PLACE_COLUMNS, "diameter_px", "diameter_um", "phi"]
_PREVIEW_PX = 2400
_WHOLE, _CUT, _NO_GRAIN = (0, 220, 90), (235, 40, 40), (40, 130, 255)


@dataclass(frozen=True)
class Scan:
    found: Segmentation
    preview: bytes
    preview_scale: float

    def places(self, stem: str, um_per_px: float | None = None) -> pd.DataFrame:
        """A row for each whole grain. It is named by its centre, which other settings keep."""
        table = pd.DataFrame(map(_place, self.found.whole), columns=_PLACE_COLUMNS).round(1)
        names = [f"{stem}_x{x:05.0f}_y{y:05.0f}.png" for x, y in table[["x", "y"]].to_numpy()]
        table.insert(0, "image", pd.Series(names, dtype=str))
        return table.join(sizes(table["area_px"], um_per_px))

    def overlay(self) -> bytes:
        """A JPEG with whole grains outlined in green, and cut ones crossed out.

        Marks and the field of view are outlined in blue.
        """
        picture = decode_picture(self.preview, MAX_GRAIN_PIXELS)
        thickness = 1 + max(picture.shape) // (1500 if len(self.found.whole) < 500 else 3000)
        view = [] if self.found.view is None else [self.found.view]
        whole, cut, others = (
            [np.rint(outline * self.preview_scale).astype(np.int32) for outline in group]
            for group in (self.found.whole, self.found.cut, self.found.marks + view)
        )
        cv2.polylines(picture, others, True, _NO_GRAIN, thickness, cv2.LINE_AA)
        cv2.polylines(picture, whole, True, _WHOLE, thickness, cv2.LINE_AA)
        for outline in cut:
            cv2.polylines(picture, [outline], True, _CUT, thickness, cv2.LINE_AA)
            centre = outline.mean(axis=(0, 1)).astype(int).tolist()
            cv2.drawMarker(
                picture, centre, _CUT, cv2.MARKER_TILTED_CROSS, 12 * thickness, thickness
            )
        return encode_picture(picture, ".jpg")

    @property
    def summary(self) -> str:
        found = self.found
        left_out = [f"{len(found.cut)} cut by the edge", f"{found.specks} specks of dust"]
        left_out += [f"{len(found.marks)} marks such as letters or scratches"] * bool(found.marks)
        left_out += ["the picture's margins"] * (found.view is not None)
        listed = f"{', '.join(left_out[:-1])} and {left_out[-1]}"
        return f"{len(found.whole)} whole grains; left out {listed}"


def cut_scan(
    blobs: Blobs, smallest_px: float | None = None, released: Blobs | None = None
) -> tuple[Scan, list[np.ndarray]]:
    """What was found, and the RGBA cut-out of each whole grain.

    Grains that are among the `released` blobs too keep the outlines that those give.
    """
    found = segment(blobs, smallest_px)
    found = found.drawn_as(segment(released, smallest_px)) if released else found
    scale = min(1, _PREVIEW_PX / max(blobs.pixels.shape))
    preview = encode_picture(resized(blobs.pixels, scale)[..., :3], ".jpg")
    return Scan(found, preview, scale), [cut_out(blobs.pixels, grain) for grain in found.whole]


def sizes(area_px: pd.Series, um_per_px: pd.Series | float | None) -> pd.DataFrame:
    """The diameter of the circle with each area; with a scale, also in µm and as φ.

    >>> sizes(pd.Series([np.pi * 50**2]), um_per_px=5).iloc[0].to_dict()
    {'diameter_px': 100.0, 'diameter_um': 500.0, 'phi': 1.0}
    """
    table = pd.DataFrame({"diameter_px": 2 * np.sqrt(area_px.astype(float) / np.pi)})
    if um_per_px is not None and np.any(pd.notna(um_per_px)):
        table["diameter_um"] = table["diameter_px"] * um_per_px
        table["phi"] = -np.log2(table["diameter_um"] / 1000)
    return table.round(3)


def scan_stem(file: str) -> str:
    """The stem of the scan that `segment` cut a file from, or "".

    >>> scan_stem("grains/slide_3_x00120_y01875.png")
    'slide_3'
    """
    name = _CUT_OUT_NAME.fullmatch(PurePath(file).name)
    return name[1] if name else ""


def distinct_stems(files: Sequence[str]) -> list[str]:
    """Each file's stem, led by as many of its folders as it takes to tell it from the others.

    >>> distinct_stems(["may/slide.tif", "june/slide.tif", "june/other.tif"])
    ['may-slide', 'june-slide', 'other']
    """
    paths = pd.Series([PurePath(file) for file in files], dtype=object)
    stems = paths.map(lambda path: path.stem)
    for depth in range(2, max((len(path.parts) for path in paths), default=0) + 1):
        longer = ["-".join([*path.parts[-depth:-1], path.stem]).lstrip("/.-") for path in paths]
        stems = stems.mask(stems.map(str.casefold).duplicated(keep=False), pd.Series(longer))
    # A numbered stem may be another file's own.
    while (repeats := stems.groupby(stems.map(str.casefold)).cumcount()).any():
        stems = stems.mask(repeats > 0, stems + "-" + (repeats + 1).astype(str))
    return list(stems)


def _place(outline: np.ndarray) -> tuple[float, ...]:
    left, top, width, height = cv2.boundingRect(outline)
    moments = cv2.moments(filled(outline), binaryImage=True)
    area = moments["m00"]
    breadth, length = sorted(side + 1 for side in cv2.minAreaRect(outline)[1])
    centre = (left + moments["m10"] / area, top + moments["m01"] / area)
    return *centre, left, top, width, height, int(area), length, breadth
