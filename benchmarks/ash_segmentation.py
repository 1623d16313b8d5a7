"""Grains found on a real scan, and on scans composed from cut-outs.

Run: python -m benchmarks.ash_segmentation ASH_FOLDER [--model MODEL] [--giant]

ASH_FOLDER holds `eos-2021` and `unlabelled`. With a model, it also counts the grains that keep the
label of their original cut-out. --giant segments 2,000 grains on 20,000 by 20,000 pixels instead.
"""

import argparse
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pandas as pd

from benchmarks.speed.measure import command
from tests.ash import scenes
from tests.ash.scans import compose_scan, overlaps
from volclass.api.models import open_classifier
from volclass.ash.blobs import find_blobs, released_blobs
from volclass.ash.grains import decode_grain
from volclass.ash.masks import cut_out, largest_outline, opaque
from volclass.ash.model_input import CutOut
from volclass.ash.pictures import MAX_SCAN_PIXELS, decode_picture, encode_picture, resized
from volclass.ash.segmentation import segment
from volclass.core.errors import InputError

FOUND_IOU = 0.7


def read(path):
    return decode_picture(path.read_bytes(), MAX_SCAN_PIXELS)


def cut_outs(folder, count, scale, seed):
    files = np.random.default_rng(seed).choice(sorted(folder.glob("*/*.png")), count, replace=False)
    return [
        decode_grain(file.read_bytes()) if scale == 1 else shrunk(file, scale) for file in files
    ]


def shrunk(file, scale):
    small = resized(cv2.cvtColor(decode_grain(file.read_bytes()), cv2.COLOR_RGBA2mRGBA), scale)
    return cv2.cvtColor(small, cv2.COLOR_mRGBA2RGBA)


def real(folder):
    found = segment(find_blobs(read(folder / "pi1_gral_1_b.tif")))
    print(f"Real scan: {len(found.whole)} whole grains (of 64), {len(found.cut)} cut by the edge")
    reference = opaque(read(folder / "particle_with_transparent_background.png")) > 0
    outlines = segment(find_blobs(read(folder / "particle_with_background.png"))).whole
    print(f"Reference pair: IoU {overlaps([(0, 0, reference)], outlines)[0][0]:.3f}")


def composed(grains, background, seed, classifier):
    scan, placed = compose_scan(grains, background, seed, touching=0.3)
    outlines = segment(find_blobs(scan)).whole
    scores = overlaps(placed, outlines)
    pairs = [(at, number) for at, (iou, number) in enumerate(scores) if iou > FOUND_IOU]
    row = {"grains": len(grains), "found": len(pairs), "false": len(outlines) - len(pairs)}
    if classifier:
        originals = [
            CutOut(cut_out(grains[at], largest_outline(opaque(grains[at])))) for at, _ in pairs
        ]
        cut = [CutOut(cut_out(scan, outlines[number])) for _, number in pairs]
        before, after = (classifier.classify(side).table["label"] for side in (originals, cut))
        row["same label"] = int((before == after).sum())
    return row | {"median IoU": np.median([iou for iou, _ in scores])}


def kinds_of_scan(grains, seed, repeats=5):
    """Beside the plain method of preprocessing version 1, which knows only grains and seams."""
    rows = []
    kinds = scenes.SCENES | scenes.HARD | {"overlapping pairs": scenes.pairs} | scenes.PILES
    for (name, scene), repeat in product(kinds.items(), range(repeats)):
        scan, placed = scene(grains, np.random.default_rng([seed, repeat]))
        rows.append({"scan": name, "grains": len(placed)})
        for method, find in (("", find_blobs), ("plain: ", released_blobs)):
            found = segment(find(scan))
            right = sum(iou > FOUND_IOU for iou, _ in overlaps(placed, found.whole))
            rows[-1] |= {f"{method}found": right, f"{method}false": len(found.whole) - right}
            rows[-1].setdefault("refused", bool(found.doubt))
    print(pd.DataFrame(rows).groupby("scan", sort=False).sum().to_string())
    for name, scene in scenes.PORTRAITS.items():
        rng = np.random.default_rng(seed)
        right = sum(has_its_area(*scene(grains, rng)) for _ in range(100))
        print(f"{name}: {right} of 100 grains have their area to within 15%")


def has_its_area(picture, placed):
    try:
        grain = decode_grain(encode_picture(picture))
    except InputError:
        return False
    return abs(np.count_nonzero(grain[..., 3]) / placed[0][2].sum() - 1) < 0.15


def giant(folder, model):
    with TemporaryDirectory() as scratch:
        scan, _ = compose_scan(cut_outs(folder, 200, 0.6, 0) * 10, "uneven", 0, 0.1, 20_000)
        cv2.imwrite(f"{scratch}/giant.tif", scan, [cv2.IMWRITE_TIFF_COMPRESSION, 1])
        del scan
        arguments = ["segment", "-o", scratch]
        if model:
            arguments = ["classify", "--model", model, "-o", f"{scratch}/o.csv"]
        print(command("volclass", "ash", *arguments, f"{scratch}/giant.tif"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--giant", action="store_true")
    parser.add_argument("--grains", type=int, default=49, help="on each scan")
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    if options.giant:
        giant(options.folder / "eos-2021", options.model)
        return
    real(options.folder / "unlabelled")
    if options.model:
        with TemporaryDirectory() as out:
            scan, outputs = options.folder / "unlabelled/pi1_gral_1_b.tif", ["-o", f"{out}/o.csv"]
            page = ["--model", options.model, "--page", f"{out}/page.html"]
            print("Scan to page:", command("volclass", "ash", "classify", scan, *outputs, *page))
    classifier = options.model and open_classifier("ash", options.model)
    rows = {}
    for seed, case in enumerate(
        product(["white", "black", "uneven"], [0.15, 0.4, 1]), options.seed
    ):
        grains = cut_outs(options.folder / "eos-2021", options.grains, case[1], seed)
        rows[case] = composed(grains, case[0], seed, classifier)
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(["background", "scale"])
    print(table.round(3).to_string())
    total = table.sum()
    print(f"Found {total['found'] / total['grains']:.1%}")
    if classifier:
        print(f"Same label for {total['same label'] / total['found']:.1%} of those")
    kinds_of_scan(cut_outs(options.folder / "eos-2021", 100, 0.5, options.seed), options.seed)


if __name__ == "__main__":
    main()
