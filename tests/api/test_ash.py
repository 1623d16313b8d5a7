"""What a notebook holds gives the numbers of its file. Tests that need a model are in cli/."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.ash import layouts
from tests.ash.scans import compose_scan
from volclass.api import ash
from volclass.core.errors import InputError
from volclass.demo.particles import draw_particle

SCENE = layouts.scene(150, 200)
CUT_OUT = layouts.with_alpha(SCENE)
TURNED = bytes.fromhex("4d4d002a00000008000101120003000000010006000000000000")
ARRAYS = {
    "RGB": (SCENE, SCENE),
    "RGBA": (CUT_OUT, CUT_OUT),
    "grey": (SCENE[..., 1], SCENE[..., 1]),
    "one channel": (SCENE[..., 1:2], SCENE[..., 1]),
    "grey and alpha": (CUT_OUT[..., [1, 3]], CUT_OUT[..., [1, 3]]),
    "a view": (SCENE[::-1, :, ::-1], SCENE[::-1, :, ::-1].copy()),
    "12 bits": (layouts.deep(SCENE, 12), SCENE),
    "floats": (CUT_OUT / 255, CUT_OUT),
    "integers": (SCENE.astype(int), SCENE),
}
FILES = {
    "cut-out.png": layouts.png(CUT_OUT),
    "turned.png": layouts.png(SCENE, eXIf=TURNED),
    "palette.png": layouts.by_pillow(Image.fromarray(CUT_OUT).quantize(), "PNG"),
    "adobe.jpg": layouts.LOSSY["JPEG in Adobe RGB"](SCENE),
    "jpeg.tif": layouts.LOSSY["JPEG in TIFF, by libtiff"](SCENE),
    "cmyk.tif": layouts.COLOUR["CMYK"](SCENE),
    "deep grey.png": layouts.png(layouts.deep(SCENE[..., 1], 12)),
}


@pytest.fixture(scope="module")
def scan():
    rng = np.random.default_rng(2)
    return compose_scan([draw_particle(rng, "lithic") for _ in range(4)], "white", 1)[0]


def numbers(pictures):
    return ash.features(pictures).drop(columns="image").to_numpy().tolist()


@pytest.mark.parametrize("form", ARRAYS)
def test_an_array_has_the_features_of_its_file(form, tmp_path):
    pixels, saved = ARRAYS[form]
    before = pixels.copy()
    Image.fromarray(saved).save(file := tmp_path / "grain.png")
    assert numbers(pixels) == numbers(file) == numbers(str(file))
    assert (pixels == before).all()


@pytest.mark.parametrize("name", FILES)
def test_a_pil_image_has_the_features_of_its_file(name, tmp_path):
    (file := tmp_path / name).write_bytes(FILES[name])
    (loaded := Image.open(file)).load()
    assert numbers([Image.open(file), loaded]) == numbers(file) * 2


def test_a_pil_image_keeps_its_files_deep_colour_unless_it_is_edited(tmp_path):
    (file := tmp_path / "deep.png").write_bytes(layouts.png(layouts.deep(SCENE, 12)))
    picture = Image.open(file)
    assert numbers(picture) == numbers(SCENE)
    picture.paste(Image.fromarray(SCENE[::-1] // 2))
    assert numbers(picture) == numbers(SCENE[::-1] // 2)


def test_pictures_keep_their_order_and_a_bad_one_is_named(tmp_path, capsys):
    Image.fromarray(SCENE).save(file := tmp_path / "grain.png")
    table = ash.features(iter([SCENE, tmp_path, np.moveaxis(SCENE, 2, 0), file, CUT_OUT]))
    assert list(table["image"]) == ["picture-1", str(file), "picture-5"]
    assert "picture-3: An array of uint8 with shape (3, 150, 200)" in capsys.readouterr().err
    assert numbers(np.stack([SCENE] * 2)) == numbers([SCENE] * 2)


@pytest.mark.parametrize(
    ("given", "words"),
    [([], "no pictures"), (7, "not int"), (np.zeros(9), "not a picture"), (SCENE[:0], "not a pic")],
)
def test_what_is_no_picture_is_refused(given, words):
    with pytest.raises(InputError, match=words):
        ash.features(given)


def test_the_limit_holds_for_an_array():
    with pytest.raises(InputError, match="limit of 64 megapixels"):
        ash.features(np.zeros((8001, 8001, 3), np.uint8))


def test_segment_gives_as_arrays_what_it_would_write(scan, tmp_path):
    Image.fromarray(scan).save(file := tmp_path / "slide.png")
    written, grains = ash.segment(str(file), str(tmp_path / "out")), ash.segment(scan)
    pd.testing.assert_frame_equal(written, ash.segment(file).table)
    pd.testing.assert_frame_equal(written.iloc[:, 1:-1], grains.table.iloc[:, 1:-1])
    assert len(written) == 4 and grains.overlays["picture-1"].shape == scan.shape
    for name, cut_out in zip(written["image"], grains.cut_outs, strict=True):
        assert np.array_equal(Image.open(tmp_path / "out" / name), cut_out)


def test_one_arrays_grains_do_not_replace_anothers(scan, tmp_path):
    for pixels in (scan, scan[::-1], scan):
        ash.segment(pixels, tmp_path)
    assert len(pd.read_csv(tmp_path / "grains.csv")) == len(list(tmp_path.glob("*.png"))) == 8


def test_componentry_counts_a_table_or_labelled_arrays():
    labels = ["juvenile", "lithic", "lithic", "lithic", None]
    pictures = [np.roll(SCENE, shift, axis=0) for shift in range(5)]
    assert list(ash.componentry(pictures, labels=labels).table()["share"]) == [0.25, 0.75]
    grains = pd.DataFrame(
        {"label": labels, "grain": list("abbcd"), "date": pd.Timestamp("2031-03-01")}
    )
    table = ash.componentry(grains).table()
    assert list(table["share"]) == pytest.approx([1 / 3, 2 / 3])
    assert set(table["date"]) == {"2031-03-01"}
    with pytest.raises(InputError, match="1 pictures, but 5 labels"):
        ash.componentry(SCENE, labels=labels)


def test_features_segment_and_download_load_no_model_code():
    script = """
import sys, volclass.api.ash
import volclass.ash.cut_outs, volclass.ash.features, volclass.ash.volcashdb_download
heavy = "volclass.models", "volclass.learn", "volclass.pipeline", "matplotlib", "sklearn"
assert not set(heavy) & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_numbered_namesake_does_not_take_the_place_of_another_scan(scan, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["slide.png", "slide.tif", "slide-2.png"]
    for name in names:
        Image.fromarray(scan).save(name)
    table = ash.segment(names).table
    assert table["scan"].value_counts().to_dict() == dict.fromkeys(names, 4)
    assert table["image"].is_unique
