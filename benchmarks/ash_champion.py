"""How steady an ash model's labels are, and what it marks as unfamiliar.

    python benchmarks/ash_champion.py MODEL FOLDER

FOLDER holds cut-outs. Use grains that the model was not trained on: it is steadier on its own.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import skimage.data

from volclass.api.models import open_classifier
from volclass.ash.images import decode_grain
from volclass.ash.sources import find_images

GRAINS = 120
PHOTOGRAPHS = (
    "astronaut brick camera chelsea coffee coins grass gravel hubble_deep_field "
    "immunohistochemistry moon rocket"
)


def scaled(grain, gains):
    return (grain * [*gains, 1]).clip(0, 255).astype(np.uint8)


def halved(grain):
    small = cv2.resize(grain, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return decode_grain(cv2.imencode(".png", cv2.cvtColor(small, cv2.COLOR_RGBA2BGRA))[1].tobytes())


CHANGES = {
    "a quarter turn": lambda grain: np.rot90(grain).copy(),
    "half the magnification": halved,
    "10% brighter": lambda grain: scaled(grain, [1.1] * 3),
    "10% darker": lambda grain: scaled(grain, [0.9] * 3),
    "red 5% up and blue 5% down": lambda grain: scaled(grain, [1.05, 1, 0.95]),
    "red 5% down and blue 5% up": lambda grain: scaled(grain, [0.95, 1, 1.05]),
}


def photograph_in_outline(name, grain, rng):
    photograph = getattr(skimage.data, name)()
    photograph = np.dstack([photograph] * 3) if photograph.ndim == 2 else photograph[..., :3]
    side = int(min(photograph.shape[:2]) * rng.uniform(0.6, 1))
    top, left = (rng.integers(length - side + 1) for length in photograph.shape[:2])
    crop = cv2.resize(photograph[top : top + side, left : left + side], grain.shape[1::-1])
    return np.dstack([crop * (grain[..., 3:] > 0), grain[..., 3]])


def main(model, folder):
    classifier, rng = open_classifier("ash", model), np.random.default_rng(0)
    images = find_images([folder])
    grains = [decode_grain(images[at].read()) for at in rng.permutation(len(images))[:GRAINS]]

    def classify(pictures):
        return classifier.classify([picture.copy for picture in pictures]).table

    plain = classify(grains)
    for name, change in CHANGES.items():
        same = classify(map(change, grains))["label"] == plain["label"]
        print(f"Same label after {name}: {same.mean():.1%}")
    names = np.resize(PHOTOGRAPHS.split(), len(grains))
    marked = classify(photograph_in_outline(*pair, rng) for pair in zip(names, grains, strict=True))
    print(f"Unfamiliar: {plain['unfamiliar'].mean():.1%} of {len(grains)} grains,")
    print(
        f"and {marked['unfamiliar'].mean():.1%} of scikit-image's photographs cut to their outlines."
    )
    print("Passed as familiar:", *sorted(set(names[~marked["unfamiliar"]])))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
