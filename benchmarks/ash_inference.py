"""Classifying files with an ash model, beside transformers with ViT-B/16.

    python benchmarks/ash_inference.py MODEL FOLDER

The two are different models, so their answers are not compared.
"""

import sys
import time
from pathlib import Path

from volclass.api.models import open_classifier
from volclass.ash.sources import find_images

# isort: split
from transformers import pipeline

IMAGES, BASELINE_IMAGES = 200, 24


def per_second(work, count):
    work(2)
    started = time.perf_counter()
    work(count)
    return count / (time.perf_counter() - started)


def main(model, folder):
    images = find_images([folder])[:IMAGES]
    classifier = open_classifier("ash", model)
    baseline = pipeline("image-classification", "google/vit-base-patch16-224")
    theirs = per_second(lambda n: baseline([image.name for image in images[:n]]), BASELINE_IMAGES)
    ours = per_second(lambda n: classifier.classify([i.read for i in images[:n]]), len(images))
    print(f"Images a second: transformers {theirs:.1f}, volclass {ours:.1f}, {ours / theirs:.1f}x")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
