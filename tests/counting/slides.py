import cv2
import numpy as np

from volclass.ash.pictures import encode_picture
from volclass.demo.particles import draw_particle


def write_scan(path, dark, pale, seed=0):
    """Square grains of 30 pixels, in rows of ten that are 60 pixels apart."""
    rng = np.random.default_rng(seed)
    scan = np.full((60 * (1 + (dark + pale) // 10) + 20, 620, 3), 250, np.uint8)
    for place, level in enumerate(rng.permutation([40] * dark + [170] * pale)):
        top, left = 20 + 60 * np.array(divmod(place, 10))
        scan[top : top + 30, left : left + 30] = level + rng.integers(-15, 15, (30, 30, 1))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_picture(scan))
    return path


def write_views(folder):
    """Three of one grain, of which b.png is in focus."""
    sharp = draw_particle(np.random.default_rng(0), "altered")
    for name, blur_px in {"a": 3, "b": 0.01, "c": 1.5}.items():
        view = np.dstack([cv2.GaussianBlur(sharp[..., :3], (0, 0), blur_px), sharp[..., 3]])
        (folder / f"{name}.png").write_bytes(encode_picture(view))
