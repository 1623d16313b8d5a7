"""What an ash model marks as unfamiliar.

    python benchmarks/ash_unfamiliar.py MODEL FOLDER

FOLDER holds cut-outs that the model was not trained on, from samples that it was.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import skimage.data

from volclass.api.models import open_classifier
from volclass.ash.grains import decode_grain
from volclass.ash.model_input import CutOut
from volclass.ash.sources import find_images

GRAINS = 120
PHOTOGRAPHS = (
    "astronaut brick camera chelsea coffee coins grass gravel hubble_deep_field "
    "immunohistochemistry moon rocket"
)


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
        return classifier.classify(map(CutOut, pictures)).table

    plain = classify(grains)
    names = np.resize(PHOTOGRAPHS.split(), len(grains))
    marked = classify(photograph_in_outline(*pair, rng) for pair in zip(names, grains, strict=True))
    print(f"Unfamiliar: {plain['unfamiliar'].mean():.1%} of {len(grains)} grains, and")
    print(f"{marked['unfamiliar'].mean():.1%} of photographs cut to their outlines.")
    print("Passed as familiar:", *sorted(set(names[~marked["unfamiliar"]])))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
