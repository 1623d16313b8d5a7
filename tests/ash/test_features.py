import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.ndimage import binary_fill_holes
from scipy.stats import circmean, circstd
from skimage.color import rgb2gray, rgb2hsv
from skimage.feature import graycomatrix, graycoprops
from skimage.measure import perimeter, regionprops

from volclass.ash.features import FEATURE_NAMES, grain_features
from volclass.ash.grains import decode_grain


def measured(rgba):
    return dict(zip(FEATURE_NAMES, grain_features(rgba), strict=True))


def plain_shape(region):
    area, length, feret = region.area, region.perimeter, region.feret_diameter_max
    return {
        "convexity": perimeter(region.image_convex) / length,
        "solidity": region.solidity,
        "elongation": feret**2 / area,
        "roundness": 4 * area / (np.pi * feret**2),
        "circ_dellino": length / (2 * np.sqrt(np.pi * area)),
        "circ_cioni": 4 * np.pi * area / length**2,
    }


def plain_texture(rgb, mask, region):
    levels = np.rint(255 * rgb2gray(rgb)).astype(np.uint8) // 16
    side, step = int(region.axis_major_length / 10), int(region.axis_major_length / 20)
    angles = np.arange(16) * np.pi / 8
    corners = [np.array(region.centroid).astype(int)]
    for angle in angles:
        stride = step * np.array([np.sin(angle), np.cos(angle)])
        point = region.centroid + stride
        while mask[tuple(point.astype(int))]:
            corners.append(point.astype(int))
            point = point + stride
    distances = [1, *(side * k // 5 for k in range(1, 6))]
    boxes = [np.s_[top : top + side, left : left + side] for top, left in corners]
    matrices = [graycomatrix(levels[b], distances, angles, 16) for b in boxes if mask[b].all()]
    matrices = np.concatenate(matrices, axis=2)
    names = ["contrast", "dissimilarity", "homogeneity", "ASM", "energy", "correlation"]
    return {name.lower(): graycoprops(matrices, name).mean() for name in names}


@pytest.mark.parametrize("number", range(3))
def test_shape_and_texture_match_scikit_image(grains, number):
    rgba = np.pad(grains[number], [(20, 20), (20, 20), (0, 0)])
    mask = binary_fill_holes(rgba[..., 3] > 120)
    region = regionprops(mask.astype(int))[0]
    expected = plain_shape(region) | plain_texture(rgba[..., :3], mask, region)
    found = measured(rgba)
    # Round-off makes scikit-image miss some matrices without variance, whose correlation is 1.
    assert found["correlation"] == pytest.approx(expected.pop("correlation"), rel=0.01)
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-4)


def test_colour_matches_scikit_image_and_scipy(grains):
    pixels = grains[0][binary_fill_holes(grains[0][..., 3] > 120)][:, :3]
    hue, saturation, value = (rgb2hsv(pixels) * [360, 255, 255]).T
    found = measured(grains[0])
    channels = dict(zip(["red", "green", "blue"], pixels.T, strict=True))
    for name, values in (channels | {"saturation": saturation, "value": value}).items():
        assert found[f"{name}_mean"] == pytest.approx(values.mean(), abs=0.05)
        assert found[f"{name}_std"] == pytest.approx(values.std(), abs=0.05)
    assert found["red_mode"] == np.bincount(pixels[:, 0]).argmax()
    assert found["hue_mean"] == pytest.approx(circmean(hue, 180, -180), abs=0.1)
    assert found["hue_std"] == pytest.approx(circstd(hue, 180, -180), abs=0.1)


def test_a_red_rectangle_is_not_cut_in_two_by_hue():
    rgba = np.full((40, 100, 4), [240, 40, 0, 255], np.uint8)  # Hue +10.
    rgba[:, 50:, 1:3] = [0, 40]  # Hue -10.
    found = measured(rgba)
    assert found["hue_mean"] == pytest.approx(0, abs=1e-9)
    assert found["hue_std"] == pytest.approx(10, abs=0.1)
    assert [found[name] for name in ("aspect_rat", "compactness", "solidity")] == [2.5, 1, 1]
    assert found["rectangularity"] == pytest.approx((2 * 39 + 2 * 99) / 280)


@given(arrays(np.uint8, st.tuples(st.integers(1, 30), st.integers(1, 30), st.just(4))))
def test_any_grain_has_finite_features_wherever_it_lies(rgba):
    rgba[0, 0, 3] = 255
    features = grain_features(rgba)
    assert np.isfinite(features).all()
    assert (features == grain_features(np.pad(rgba, [(3, 1), (7, 2), (0, 0)]))).all()


def test_a_needle_too_thin_for_a_patch_still_has_its_texture():
    needle = np.full((6, 400, 4), 255, np.uint8)
    needle[:, ::2, :3] = 0
    assert measured(needle)["contrast"] > 10


def test_features_match_the_authors_code(real_data):
    reference = pd.read_csv(real_data / "ash/reference-features.csv", index_col="file")
    files = [real_data / "ash/eos-2021" / file for file in reference.index]
    ours = pd.DataFrame(measured(decode_grain(file.read_bytes())) for file in files)
    errors = abs(ours[reference.columns] / reference.to_numpy() - 1)
    assert (errors.median() < 0.01).all()
    assert ((errors < 0.03).mean() >= 0.95).all()
