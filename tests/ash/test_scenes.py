"""Scans with what real ones have besides grains."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ash import scenes
from tests.ash.scans import overlaps
from volclass import api
from volclass.ash.grains import decode_grain, read_grains, scan_blobs
from volclass.ash.masks import filled
from volclass.ash.pictures import MAX_SCAN_PIXELS, decode_picture, encode_picture
from volclass.ash.segmentation import segment
from volclass.ash.settings import Preprocessing
from volclass.ash.sources import HeldImage
from volclass.core.errors import InputError


def area(picture, version=2):
    return (decode_grain(encode_picture(picture), Preprocessing(version=version))[..., 3] > 0).sum()


def assert_found(picture, placed):
    found = segment(scan_blobs(picture))
    assert not found.doubt
    assert len(found.whole) == pytest.approx(len(placed), rel=0.01)
    assert np.quantile([iou for iou, _ in overlaps(placed, found.whole)], 0.02) > 0.75
    return found


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("scene", scenes.SCENES)
def test_every_grain_is_found_and_nothing_else(grains, scene, seed):
    assert_found(*scenes.SCENES[scene](grains, np.random.default_rng(seed)))


@pytest.mark.parametrize("scene", scenes.HARD)
def test_nine_grains_in_ten_keep_their_outlines_on_a_hard_scan(grains, scene):
    picture, placed = scenes.HARD[scene](grains, np.random.default_rng(1))
    scores = overlaps(placed, segment(scan_blobs(picture)).whole)
    assert np.quantile([iou for iou, _ in scores], 0.1) > 0.8


@pytest.mark.parametrize("scene", scenes.PORTRAITS)
def test_one_grain_has_its_own_area(grains, scene):
    rng = np.random.default_rng(0)
    for _ in range(12):
        picture, [(_, _, mask)] = scenes.PORTRAITS[scene](grains, rng)
        assert area(picture) == pytest.approx(mask.sum(), rel=0.15)


def test_a_shadow_changes_no_colour_but_version_1_keeps_it():
    rng = np.random.default_rng(0)
    grain, shade = (cv2.circle(np.zeros((320, 320)), (c, c), 60, 1, -1) for c in (150, 166))
    ground = 225 - 60 * cv2.GaussianBlur(shade, (0, 0), 6)
    picture = np.where(grain > 0, rng.normal(88, 15, grain.shape), ground)
    picture = np.uint8(picture[..., None] * [1, 0.95, 0.9])
    assert api.ash.features(picture)["value_mean"][0] == pytest.approx(88, abs=2)
    assert area(picture) == pytest.approx(grain.sum(), rel=0.03)
    assert area(picture, version=1) > 1.3 * grain.sum()


def blocks(corners):
    """Mottled grey grains, 62 pixels square."""
    rng, picture = np.random.default_rng(0), np.full((300, 700, 3), 220, np.uint8)
    for number, (x, y) in enumerate(corners):
        mottle = cv2.GaussianBlur(rng.normal(0, 60, (62, 62)), (0, 0), 1.5)
        picture[y : y + 62, x : x + 62] = (70 + 30 * (number % 2) + mottle[..., None]).clip(0)
    return picture


@pytest.mark.parametrize("one_lamp", [True, False])
def test_flat_patches_are_shadows_only_if_they_lie_to_one_side(one_lamp):
    corners = [(30 + 110 * number, 120) for number in range(6)]
    picture = blocks(corners)
    for number, (x, y) in enumerate(corners):
        top = y + 62 if one_lamp or number % 2 else y - 16
        picture[top : top + 16, x : x + 62] = 150
    areas = [np.count_nonzero(filled(grain)) for grain in segment(scan_blobs(picture)).whole]
    assert areas == pytest.approx([62 * (62 if one_lamp else 78)] * 6, rel=0.08)


def test_version_1_keeps_its_outlines_on_a_scan_and_drops_the_caption():
    picture = np.full((400, 500, 3), 220, np.uint8)
    for number in range(4):
        cv2.circle(picture, (70 + 115 * number, 120), 25 + 5 * number, (150, 60, 20), -1)
    scenes.write(picture, "500 µm", (280, 320), 36, 0)
    jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 60])[1]
    scan = HeldImage(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    [[read]] = read_grains([scan], Preprocessing(version=1), None)
    recorded = [2642, 5108, 5540, 6468]  # With volclass 0.2.0.
    assert sorted((grain[..., 3] > 0).sum() for grain in read.grains) == recorded


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("scene", scenes.PILES)
def test_a_pile_is_refused_with_the_reason(grains, scene, seed):
    picture, _ = scenes.PILES[scene](grains, np.random.default_rng(seed))
    with pytest.raises(InputError, match=r"piled up.*one layer"):
        api.ash.segment(picture)


def test_a_pile_keeps_its_outlines_but_gives_no_grains(grains):
    picture, _ = scenes.pile(grains, np.random.default_rng(0))
    [[read]] = read_grains([HeldImage(picture)], Preprocessing(), None)
    assert (read.grains, read.problem) == ((), read.scan.found.doubt)


def test_a_scale_bar_is_no_second_grain(grains):
    picture, [(_, _, mask)] = scenes.plain(grains, np.random.default_rng(1), count=1, level=30)
    scenes.write(picture, "250 µm", (20, 600), 60, 255, "DejaVuSans-Bold")
    picture[675:690, 20:300] = 255
    assert area(picture) == pytest.approx(mask.sum(), rel=0.1)


def test_a_transparent_surround_is_a_margin(grains):
    window = cv2.circle(np.zeros((700, 900), np.uint8), (450, 350), 340, 255, -1)
    free = cv2.erode(window, np.ones((25, 25))) > 0
    picture, placed = scenes.plain(grains, np.random.default_rng(0), count=15, free=free, level=220)
    assert assert_found(np.dstack([picture, window]), placed).view is not None


def test_a_large_cut_out_may_fill_nearly_all_of_its_picture():
    rgba = np.random.default_rng(0).integers(1, 256, (1100, 1100, 4), np.uint8)
    rgba[..., 3] = 255 * (np.add(*np.indices((1100, 1100))) > 300)
    assert area(rgba) == (rgba[..., 3] > 0).sum()


_SHAPES = st.tuples(*[st.floats(0, 1)] * 4, st.integers(0, 255), st.integers(-2, 4))


@settings(max_examples=60, deadline=None)
@given(st.integers(12, 260), st.integers(12, 260), st.lists(_SHAPES, max_size=6))
def test_any_drawing_gives_outlines_within_it(height, width, shapes):
    picture = np.full((height, width, 3), 200, np.uint8)
    for *corners, level, pen in shapes:
        one, other = np.int32(np.reshape(corners, (2, 2)) * [width, height]).tolist()
        if pen > -2:
            cv2.rectangle(picture, one, other, (level,) * 3, pen)
        else:
            cv2.circle(picture, one, other[0], (level,) * 3, -1)
    for outline in segment(scan_blobs(picture)).whole:
        assert ((outline >= 0) & (outline < [width, height])).all()


@pytest.mark.parametrize(("quality", "cast"), [(75, [1.1, 1, 0.85]), (60, [0.9, 1, 1.1])])
def test_the_real_slide_keeps_its_grains_when_tinted_and_compressed(real_data, quality, cast):
    slide = decode_picture(real_data / "ash/unlabelled/pi1_gral_1_b.tif", MAX_SCAN_PIXELS)
    placed = [
        (*o.min(axis=(0, 1)).tolist(), filled(o) > 0) for o in segment(scan_blobs(slide)).whole
    ]
    jpeg = cv2.imencode(
        ".jpg", np.uint8((slide * cast).clip(0, 255)), [cv2.IMWRITE_JPEG_QUALITY, quality]
    )
    assert_found(cv2.imdecode(jpeg[1], cv2.IMREAD_COLOR), placed)


def test_an_empty_slide_with_dark_corners_is_no_grain():
    out = np.hypot(*(np.indices((400, 500)) - np.array([200, 250])[:, None, None])) / 320
    with pytest.raises(InputError, match="no grain"):
        area(np.uint8(np.dstack([220 - 25 * out**2] * 3)))


def test_dark_grains_with_a_pale_rim_are_not_print():
    rng, picture = np.random.default_rng(0), np.full((300, 900, 3), (90, 130, 190), np.float32)
    for number in range(8):
        centre, turn = (70 + 108 * number, 150), 45 * number
        cv2.circle(picture, centre, 36, (20, 20, 20), -1)
        inner, outer = (cv2.ellipse2Poly(centre, (r, r), turn, 0, 70, 5) for r in (32, 38))
        cv2.polylines(
            picture, [np.vstack([outer[:1], inner, outer[-1:]])], False, (100, 135, 185), 2
        )
    assert len(segment(scan_blobs(scenes.taken(picture, [], rng)[0])).whole) == 8
