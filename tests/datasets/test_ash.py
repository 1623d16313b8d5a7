import shutil

import pandas as pd
import pytest
from PIL import Image

from tests.counting.slides import write_views
from volclass.ash import features
from volclass.core.errors import InputError
from volclass.datasets import open_dataset
from volclass.datasets.identity import distinct_items
from volclass.demo.particles import write_particles
from volclass.pipeline import stages
from volclass.report.ash_shares import ash_section
from volclass.report.page import render_page


@pytest.fixture
def folder(tmp_path):
    write_particles(tmp_path / "ash", 30, seed=1)
    return tmp_path / "ash"


def run(make_project, path):
    project = make_project(ash={"mine": {"path": str(path)}})
    stages.ash_index(project, "mine")
    stages.features(project, "mine")
    dataset = open_dataset(project, "mine")
    return dataset, dataset.items().reset_index()


def test_a_broken_picture_is_named_and_only_new_ones_are_measured(
    make_project, folder, monkeypatch
):
    run(make_project, folder)
    (folder / "lithic/broken.png").write_bytes(b"no picture")
    decoded, decode = [], features.read_grain
    monkeypatch.setattr(
        features, "read_grain", lambda *args: decoded.append(args[0]) or decode(*args)
    )
    dataset, items = run(make_project, folder)
    assert (len(items), decoded) == (30, [b"no picture"])
    page = render_page("Report", [ash_section(dataset)])
    assert "lithic/broken.png" in page
    assert "Componentry of the labelled grains" in page
    picture = dataset.views([items["item"][0]])[items["item"][0]].pictures["main"]
    assert picture.startswith(b"\x89PNG")
    assert b"tEXt" not in picture


def test_a_zip_gives_what_its_folder_gives(make_project, folder, tmp_path):
    archive = shutil.make_archive(tmp_path / "set", "zip", tmp_path, "ash")
    (_, loose), (_, zipped) = run(make_project, folder), run(make_project, archive)
    pd.testing.assert_frame_equal(
        zipped.assign(item=zipped["item"].str.removeprefix("ash/")), loose
    )


def test_an_unlabelled_folder_is_fine(make_project, folder):
    dataset, items = run(make_project, folder / "lithic")
    assert items["label"].eq("").all()
    assert "no label" in render_page("Report", [ash_section(dataset)])


@pytest.mark.parametrize(
    ("column", "value", "rule"),
    [
        ("label", "lithci", "near miss"),
        ("share:lithic", 70, "add up to 1"),
        ("file", "x", "not one"),
    ],
)
def test_a_bad_row_stops_the_run(make_project, folder, column, value, rule):
    labels = pd.read_csv(folder / "labels.csv")
    labels.loc[3, column] = value
    labels.to_csv(folder / "labels.csv", index=False)
    with pytest.raises(InputError, match=rf"labels\.csv, row 5: .*{rule}"):
        run(make_project, folder)


def test_a_share_of_a_class_named_like_a_column_is_refused(make_project, folder):
    labels = pd.read_csv(folder / "labels.csv")
    labels.assign(**{"share:item": 0.1, "share:lithic": 0.9}).to_csv(
        folder / "labels.csv", index=False
    )
    with pytest.raises(InputError, match="cannot be named item"):
        run(make_project, folder)


@pytest.mark.parametrize(("marked", "shown"), [("", "b.png"), ("1", "c.png")])
def test_raters_get_the_view_that_is_marked_sharpest_or_else_is(
    make_project, tmp_path, marked, shown
):
    (folder := tmp_path / "views").mkdir()
    write_views(folder)
    rows = f"file,grain,sharpest_view\na.png,1,\nb.png,1,\nc.png,1,{marked}\n"
    (folder / "labels.csv").write_text(rows)
    assert list(distinct_items(run(make_project, folder)[0].items())) == [shown]


def test_dust_is_no_class(make_project, folder):
    (folder / "labels.csv").unlink()
    (folder / "altered").rename(folder / "Not_a_grain")
    items = run(make_project, folder)[1]
    assert len(items) == 30 - len(list(folder.glob("Not_a_grain/*")))
    assert set(items["label"]) == {"free_crystal", "juvenile", "lithic"}


def test_the_report_gives_a_tie_to_neither_class(make_project, tmp_path, caplog):
    (folder := tmp_path / "views").mkdir()
    write_views(folder)
    (folder / "labels.csv").write_text(
        "file,share:altered,share:lithic\na.png,0.5,0.5\nb.png,0.5,0.5\nc.png,0.2,0.8\n"
    )
    blocks = ash_section(run(make_project, folder)[0]).blocks
    assert blocks[1].rows.iloc[0, 1:].to_dict() == {"lithic": 1, "no label": 2}
    assert "labels nothing" not in caplog.text


def test_a_copy_in_another_format_is_the_same_grain(make_project, folder):
    (folder / "labels.csv").unlink()
    first = min(folder.glob("lithic/*.png"))
    Image.open(first).save(first.with_suffix(".tif"))
    summary = ash_section(run(make_project, folder)[0]).blocks[0]
    assert summary.text.startswith("31 pictures of 30 grains")
