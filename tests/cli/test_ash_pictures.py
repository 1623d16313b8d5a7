"""Deep, scaled and rate-limited pictures, through the commands, the stages and a stored model."""

import base64
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from tests.ash.layouts import deep, imagej, ome, rgb, scene
from tests.ash.scans import compose_scan
from tests.cli.test_ash import volclass_ash
from volclass.api.ash import add_doubtful, classify
from volclass.api.models import open_classifier
from volclass.ash.pictures import decode_picture
from volclass.ash.settings import ScanSettings
from volclass.core.errors import InputError
from volclass.core.files import read_json, write_json
from volclass.datasets import open_dataset
from volclass.demo.particles import draw_particle, write_particles
from volclass.pipeline import stages
from volclass.registry.payload import answer

TWIN = scene(150, 200)
DARK = TWIN // 4
REPLY = b"Too many image requests from this IP, please try again later."


def written(folder, **files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / f"{name}.tif").write_bytes(content)
    return folder


def measured(make_project, path, **settings):
    project = make_project(ash={"mine": {"path": str(path)} | settings}, xgboost={"trees": 10})
    for stage in (stages.ash_index, stages.features):
        stage(project, "mine")
    return project


@pytest.fixture(scope="module")
def trained():
    return []


@pytest.fixture
def model(make_project, trained, tmp_path, tmp_path_factory):
    """A copy of a model whose data set has a bit depth of 14 in params.yaml."""
    if not trained:
        write_particles(folder := tmp_path_factory.mktemp("particles"), 96, seed=1)
        project = measured(make_project, folder, bit_depth=14)
        stages.split(project, "mine")
        stages.train(project, "mine", "xgboost")
        trained.append(project.model_dir("mine", "xgboost"))
    return shutil.copytree(trained[0], tmp_path / "model")


@pytest.fixture
def old_model(model, tmp_path):
    """With the preprocessing of 0.2.0."""
    old = shutil.copytree(model, tmp_path / "old-model")
    card = read_json(old / "card.json")
    write_json(card | {"preprocessing": 1}, old / "card.json")
    (old / "preprocessing.json").unlink()
    return old


@pytest.fixture(scope="module")
def slide():
    rng = np.random.default_rng(2)
    return compose_scan([draw_particle(rng, "lithic") for _ in range(6)], "white", 1)[0]


def by_every_route(model, content, folder):
    classifier = open_classifier("ash", model)
    request = pd.DataFrame({"image": [base64.b64encode(content).decode()]})
    tables = [
        classify([written(folder, grain=content)], model).table,
        classifier.classify([lambda: content]).table,
        answer(classifier, request),
    ]
    return np.array([table.loc[0, list(classifier.card.classes)] for table in tables], float)


def test_inferred_depths_are_said_once(tmp_path):
    files = {f"{name}{bits}": rgb(deep(TWIN, bits)) for name in "abc" for bits in (10, 14)}
    folder = written(tmp_path / "in", twin=rgb(TWIN), **files)
    said = volclass_ash("features", folder, "-o", tmp_path / "out.csv")
    features = pd.read_csv(tmp_path / "out.csv", index_col="image")
    assert (len(features), len(features.drop_duplicates())) == (7, 1)
    assert said.count("was inferred") == 1
    assert "10 bits for a10.tif and 2 more; 14 bits for a14.tif and 2 more" in said


def test_the_depth_can_be_set(make_project, tmp_path):
    folder = written(tmp_path / "in", dark=rgb(deep(DARK, 14, noise=True)), twin=rgb(DARK))
    said = volclass_ash("features", folder, "-o", tmp_path / "out.csv", "--bit-depth", 14)
    assert "was inferred" not in said
    assert len(pd.read_csv(tmp_path / "out.csv", index_col="image").drop_duplicates()) == 1
    volclass_ash("segment", folder, "-o", tmp_path / "cut", "--bit-depth", 14)
    dark, twin = (file.read_bytes() for file in sorted(tmp_path.glob("cut/*.png")))
    assert dark == twin
    for settings, kinds in [({}, 2), ({"bit_depth": 14}, 1)]:
        dataset = open_dataset(measured(make_project, folder, **settings), "mine")
        features = dataset.features()
        images = dataset.images(list(features.index), 32)
        assert len(features.drop_duplicates()) == len({one.tobytes() for one in images}) == kinds


def test_a_depth_that_was_set_for_training_goes_with_the_model(model, tmp_path):
    content = rgb(deep(DARK, 14, noise=True))
    expected = by_every_route(model, rgb(DARK), tmp_path / "in")
    assert by_every_route(model, content, tmp_path / "in") == pytest.approx(expected)
    as_12_bits = classify([tmp_path / "in"], model, scanning=ScanSettings(bit_depth=12))
    assert as_12_bits.table["lithic"][0] != pytest.approx(expected[0, -1])


def test_a_model_of_version_1_gets_its_dark_pixels_with_a_note(old_model, model, tmp_path, capsys):
    values = deep(TWIN, 14)
    expected = by_every_route(model, rgb(np.rint(values / 257).astype(np.uint8)), tmp_path / "in")
    assert by_every_route(model, rgb(values), tmp_path / "in") != pytest.approx(expected)
    by_every_route(old_model, rgb(TWIN), tmp_path / "in")
    assert "Retrain" not in capsys.readouterr().err
    assert by_every_route(old_model, rgb(values), tmp_path / "in") == pytest.approx(expected)
    assert capsys.readouterr().err.count("Retrain the model") == 2  # The command, and the server.
    with pytest.raises(InputError, match="no bit depth to set"):
        classify([tmp_path / "in"], old_model, scanning=ScanSettings(bit_depth=14))


def test_it_gets_them_from_a_scan_and_from_a_data_set(old_model, make_project, slide, tmp_path):
    def pair(name, picture):
        values = deep(picture, 14)
        return written(tmp_path / name, a=rgb(values), b=rgb(np.rint(values / 257).astype("u1")))

    scans = classify([pair("scans", slide)], old_model)
    assert list(classify(deep(slide, 14), old_model).table["lithic"]) == list(
        scans.table["lithic"][:6]
    )
    assert list(scans.table["lithic"][:6]) == list(scans.table["lithic"][6:])
    project = measured(make_project, pair("grains", TWIN))
    preprocessor = open_classifier("ash", old_model).preprocessor
    as_stored, dark = (
        open_dataset(project, "mine").model_inputs(preprocessor, 0).features.to_numpy()
    )
    assert list(as_stored) == list(dark)
    with pytest.raises(InputError, match="would spoil mine"):
        add_doubtful(scans, 12, project.root)


def test_each_file_has_its_own_scale_unless_one_is_given(slide, model, tmp_path):
    folder = written(
        tmp_path / "in",
        a=rgb(slide, resolution=(300, 300)),
        b=imagej(slide, "YXS", (0.5, 0.5), unit="um"),
        c=ome(slide, "YXS", PhysicalSizeX=8),
    )
    for options, scales in [([], [np.nan, 2, 8]), (["--um-per-px", 5], [5, 5, 5])]:
        volclass_ash("segment", folder, "-o", tmp_path / "cut", *options)
        grains = pd.read_csv(tmp_path / "cut/grains.csv")
        found = grains["diameter_um"] / grains["diameter_px"]
        assert list(found) == pytest.approx(np.repeat(scales, 6), 1e-4, nan_ok=True)
    grains = classify([folder], model, page=tmp_path / "page.html").grains
    found = (grains["diameter_um"] / grains["diameter_px"]).groupby(grains["sample"]).mean()
    assert list(found) == pytest.approx([np.nan, 2, 8], 1e-4, nan_ok=True)
    captions = re.findall(
        r"<figcaption>.*median is \d+ (\w+)", (tmp_path / "page.html").read_text()
    )
    assert captions == ["pixels", "µm", "µm"]


@pytest.mark.parametrize("zipped", [False, True])
def test_an_export_goes_on_without_its_429s(make_project, tmp_path, capsys, zipped):
    (pictures := tmp_path / "export/all.zip/Particles_Image").mkdir(parents=True)
    for number in range(12):
        content = rgb(scene(seed=number)) if number < 4 else REPLY
        (pictures / f"KEL-16-DB2_1_01_4_{number}_mf_5x_phi1phi2_PG.png").write_bytes(content)
    path = tmp_path / "export"
    path = shutil.make_archive(path, "zip", path) if zipped else path
    project = measured(make_project, path)
    by_stage = capsys.readouterr().err
    by_command = volclass_ash("features", path, "-o", tmp_path / "out.csv")
    for said in (by_stage, by_command):
        assert said.count("HTTP 429") == said.count("volclass ash download") == 1
        assert re.search("Left out 8|8 left out", said) and "_10_mf" in said
    assert len(pd.read_csv(tmp_path / "out.csv")) == 4
    assert len(open_dataset(project, "mine").measured.left_out) == 8


def test_an_error_page_is_named_as_one():
    page = b"<html><head><title>429 Too Many Requests</title></head>\r\n<body>nginx</body></html>"
    with pytest.raises(InputError, match="HTTP 429"):
        decode_picture(page, 10**6)
