"""Generated files, and a summary of what each step of the preprocessing makes of them."""

import numpy as np

from tests.ash import layouts
from volclass.ash.features import grain_features
from volclass.ash.masks import input_image

_SCENE = layouts.scene(150, 200)
_LAYOUTS = [
    "lzw",
    "12 bits in 16",
    "14 bits in 16",
    "ImageJ composite",
    "thumbnail first",
    "PNG, linear gAMA",
    "PNG, iCCP over gAMA",
]
FILES = {name: layouts.COLOUR[name](_SCENE) for name in _LAYOUTS} | {
    "cut-out": layouts.png(layouts.with_alpha(_SCENE)),
    "cut-out of 12 bits": layouts.ALPHA["12 bits, alpha of 16"](layouts.with_alpha(_SCENE)),
    "grey": layouts.png(_SCENE[..., 1]),
    "turned": layouts.png(
        _SCENE, eXIf=bytes.fromhex("4d4d002a000000080001011200030000000100060000")
    ),
}


def outputs(pixels, grain):
    return {
        "pixels": _summary(pixels),
        "mask": [*_summary(grain[..., 3:]), np.count_nonzero(grain[..., 3])],
        "features": grain_features(grain).tolist(),
        "frame": _summary(input_image(grain, 64)),
    }


def _summary(picture):
    """Its shape, and each channel's mean, spread and centre of brightness."""
    y, x = np.indices(picture.shape[:2])
    channels = np.moveaxis(picture.astype(float), 2, 0)
    moments = [
        (c.mean(), c.std(), np.average(y, None, c), np.average(x, None, c)) for c in channels
    ]
    return [*picture.shape, *np.ravel(moments).tolist()]
