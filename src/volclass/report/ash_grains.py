"""Pictures of grains for a page: the scan with its outlines, and a grain beside those like it."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from volclass.ash.pictures import MAX_GRAIN_PIXELS, decode_picture, encode_picture
from volclass.core.plotting import FONT, MUTED, new_figure, styled, to_png
from volclass.report.page import Picture

UNLABELLED = "not labelled"
_MOST_NUMBERED = 2500
_BORDER_PX = 3


@styled()
def overlay(
    preview: bytes,
    outlines: Sequence[np.ndarray],
    labels: Sequence[str],
    colours: Mapping[str, str],
    caption: str,
) -> Picture:
    """`outlines` are in the `preview`'s pixels, and are numbered from 1."""
    pixels, colours = decode_picture(preview, MAX_GRAIN_PIXELS), {**colours, UNLABELLED: "#f2f2f2"}
    shown = [label if label in colours else UNLABELLED for label in labels]
    figure = new_figure(10, 0.6 + 10 * min(1.5, pixels.shape[0] / pixels.shape[1]))
    axes = figure.subplots()
    axes.imshow(pixels)
    axes.set_axis_off()
    size = float(np.clip(60 / np.sqrt(len(outlines) + 1), 3.5, 8))
    edges, rings = [colours[label] for label in shown], [o.reshape(-1, 2) for o in outlines]
    axes.add_collection(PolyCollection(rings, facecolors="none", edgecolors=edges, lw=size / 5))
    halo = [withStroke(linewidth=size / 6, foreground="black")]
    for number, ring in enumerate(rings if len(rings) <= _MOST_NUMBERED else [], 1):
        x, y = ring.mean(axis=0)
        style = {
            "color": "white",
            "weight": "bold",
            "family": FONT,
            "ha": "center",
            "va": "center",
            "in_layout": False,
        }
        axes.text(x, y, str(number), size=size, path_effects=halo, **style)  # type: ignore[arg-type]
    key = [
        Patch(facecolor=colour, edgecolor=MUTED, lw=0.5, label=f"{name}: {shown.count(name)}")
        for name, colour in colours.items()
        if name in shown
    ]
    figure.legend(handles=key, loc="outside upper center", ncols=6)
    drawn = decode_picture(to_png(figure, 150 if len(rings) < 300 else 240), MAX_GRAIN_PIXELS)
    return Picture(encode_picture(drawn[..., :3], ".jpg"), caption)


def above_exemplars(portrait: bytes, exemplars: Sequence[tuple[bytes, str]]) -> bytes:
    """The portrait, over up to three small pictures that are each framed in a colour."""
    if not exemplars:
        return portrait
    top = decode_picture(portrait, MAX_GRAIN_PIXELS)
    side = top.shape[1] // 3
    strip = np.full((side, top.shape[1], 3), 255, np.uint8)
    for place, (picture, colour) in enumerate(exemplars):
        cell, inner = strip[:, place * side : (place + 1) * side], slice(_BORDER_PX, -_BORDER_PX)
        cell[:] = np.rint(np.multiply(to_rgb(colour), 255))
        small = decode_picture(picture, MAX_GRAIN_PIXELS)
        cell[inner, inner] = cv2.resize(small, [side - 2 * _BORDER_PX] * 2, None, 0, 0, 3)
    return encode_picture(np.vstack([top, strip]), ".jpg")
