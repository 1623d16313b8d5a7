import cv2
import numpy as np
import pytest

from tests.ash.scans import compose_scan, overlaps
from volclass.ash.blobs import find_blobs
from volclass.ash.grains import scan_blobs
from volclass.ash.masks import opaque
from volclass.ash.pictures import MAX_SCAN_PIXELS, decode_picture, resized
from volclass.ash.segmentation import segment


@pytest.mark.parametrize(("background", "scale"), [("white", 0.5), ("black", 1), ("uneven", 2)])
def test_touching_grains_are_found_on_any_background_and_scale(grains, background, scale):
    scan, placed = compose_scan([resized(grain, scale) for grain in grains], background, 1, 0.3)
    found = segment(find_blobs(scan))
    assert np.mean([iou > 0.8 for iou, _ in overlaps(placed, found.whole)]) >= 0.95
    assert abs(len(found.whole) - len(grains)) <= 1


def discs(*circles):
    scan = np.full((400, 500, 3), 150, np.uint8)
    for x, y, radius, level in circles:
        cv2.circle(scan, (x, y), radius, (level,) * 3, -1)
    return scan


def test_cut_grains_and_dust_are_counted_apart():
    scan = discs((100, 100, 40, 20), (300, 250, 40, 162), (495, 100, 40, 250), (200, 350, 4, 0))
    found = segment(find_blobs(scan))
    assert (len(found.whole), len(found.cut), found.specks) == (2, 1, 1)
    assert len(segment(find_blobs(scan), smallest_px=6).whole) == 3


def test_a_ring_of_grains_is_parted_and_its_middle_is_no_grain():
    ring = [
        (round(250 + 78 * np.cos(a)), round(200 + 78 * np.sin(a))) for a in np.arange(6) * 1.047
    ]
    lone = [(60, y, 40, 30) for y in (70, 200, 330)] + [(440, y, 40, 30) for y in (70, 200, 330)]
    found = segment(find_blobs(discs(*((x, y, 41, 30) for x, y in ring), *lone)))
    assert list(map(cv2.contourArea, found.whole)) == pytest.approx([np.pi * 40**2] * 12, rel=0.1)


def test_a_sheet_of_cut_outs_goes_by_its_alpha(grains):
    assert len(segment(scan_blobs(np.hstack(grains[:5]))).whole) == 5


def test_the_real_scan_and_the_reference_pair(real_data):
    def read(name):
        return decode_picture((real_data / "ash/unlabelled" / name).read_bytes(), MAX_SCAN_PIXELS)

    found = segment(find_blobs(read("pi1_gral_1_b.tif")))
    assert 62 <= len(found.whole) <= 66
    assert 8 <= len(found.cut) <= 12
    reference = opaque(read("particle_with_transparent_background.png")) > 0
    outlines = segment(find_blobs(read("particle_with_background.png"))).whole
    assert overlaps([(0, 0, reference)], outlines)[0][0] >= 0.9
