import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from volclass.ash.masks import perceptual_hash
from volclass.core.errors import InputError
from volclass.core.files import write_text
from volclass.datasets import open_dataset
from volclass.datasets.splitting import join_labels
from volclass.demo.particles import write_particles
from volclass.labels.ratings import read_ratings
from volclass.learn.splits import group_items
from volclass.pipeline.records import SoftLabels, Split
from volclass.pipeline.stages import run_stage


def test_a_brightened_and_enlarged_copy_in_another_sample_joins_its_original(
    make_project, tmp_path
):
    write_particles(folder := tmp_path / "ash", 60, 0)
    labels = pd.read_csv(folder / "labels.csv")
    originals = labels.drop_duplicates("grain").head(4)
    copies = originals.assign(file=originals["file"] + ".copy.png", grain="", sample="other")
    for original, copy in zip(originals["file"], copies["file"], strict=True):
        picture = cv2.imread(folder / original, cv2.IMREAD_UNCHANGED)
        brighter = (np.rot90(picture) * [1.1, 1.1, 1.1, 1]).clip(0, 255).astype(np.uint8)
        cv2.imwrite(folder / copy, cv2.resize(brighter, None, fx=1.5, fy=1.5))
    pd.concat([labels, copies]).to_csv(folder / "labels.csv", index=False)
    project = make_project(ash={"ash": {"path": str(folder)}})
    for stage in ("ash_index", "features", "split"):
        run_stage(project, stage, "ash")
    items = Split.of(project, "ash").items
    ours, theirs = (
        items.loc[t["file"], ["duplicate_group", "fold"]].to_numpy() for t in (originals, copies)
    )
    assert (ours == theirs).all()
    assert items["duplicate_group"].nunique() == labels["grain"].nunique()


@given(st.integers(1, 300), st.integers(1, 300), st.integers(0, 255))
def test_any_sliver_has_a_finite_perceptual_hash(height, width, grey):
    grain = np.full((height, width, 4), [grey, grey, grey, 255], np.uint8)
    assert np.isfinite(perceptual_hash(grain)).all()


ITEMS = pd.DataFrame(
    {"item": ["x/a.png", "x/b.png", "y/c.png", "d.png"], "label": ["x", "x", "y", ""]}
)


@pytest.fixture
def labels_with(make_project):
    def join(classes, *rows):
        """Each row is a batch: an event, its raters' one class, their number and the selection."""
        study = {"path": "ratings.csv", "rates": "grains"}
        project = make_project(ash={"grains": {"path": "grains"}}, ratings={"study": study})
        lines = [
            f"{batch},{event},{rater},{scores},{selection}"
            for batch, (event, scores, raters, selection) in enumerate(rows)
            for rater in range(raters)
        ]
        header = f"batch,event,rater,{classes},selection"
        write_text("\n".join([header, *lines]), project.root / "ratings.csv")
        read_ratings(project.root / "ratings.csv", (0, 1)).save(
            SoftLabels.of(project, "study").ratings_path
        )
        dataset = open_dataset(project, "grains")
        dataset.measured.save(items=ITEMS.set_index("item").assign(content=list("abcd")))
        labels = join_labels(dataset)
        return *labels.sources.labels(labels.sources.items), labels.notes

    return join


def test_experts_go_before_folders_and_repeats_are_pooled_by_raters(labels_with):
    targets, _, notes = labels_with("X,Y", ("a", "0,1", 3, "audit"), ("a.png", "1,0", 1, "audit"))
    expected = {"x/a.png": [0.25, 0.75], "x/b.png": [1, 0], "y/c.png": [0, 1]}
    assert targets[["x", "y"]].T.to_dict("list") == expected
    (note,) = notes
    assert note.startswith("Raters overrule 1 of the labels that came with grains: x/a.png.")


def test_a_doubted_item_trains_on_its_new_label_and_is_never_scored_on_it(labels_with):
    targets, truth, _ = labels_with("x,y", *[(event, "0,1", 2, "uncertain") for event in "ad"])
    assert targets.loc[["x/a.png", "d.png"], "y"].tolist() == [1, 1]
    assert truth.loc[["x/a.png", "d.png"]].to_numpy().tolist() == [[1, 0], [0, 0]]


def test_an_item_in_an_audit_and_a_round_is_scored_on_the_audit_s_ratings(labels_with):
    targets, truth, _ = labels_with("x,y", ("d", "1,0", 1, "audit"), ("d", "0,1", 1, "uncertain"))
    assert list(targets.loc["d.png"]) == [0.5, 0.5] and list(truth.loc["d.png"]) == [1, 0]


def test_ratings_of_other_things_train_nothing_and_say_so(labels_with):
    targets, _, notes = labels_with("joy,fear", ("500", "0.5,0.5", 2, "audit"))
    assert list(targets) == ["x", "y"]
    assert notes == ["The ratings of study match no item, so they train nothing."]


def test_two_sets_of_class_names_that_partly_differ_are_pointed_out(labels_with):
    *_, (note, _) = labels_with("x,why", ("a", "0,1", 2, "audit"))
    assert "labels of grains have y, and only its ratings have why" in note


def test_a_class_named_like_a_column_of_the_results_is_refused(labels_with):
    with pytest.raises(InputError, match="cannot be named warning"):
        labels_with("x,warning", ("a", "0,1", 2, "audit"))


def test_copies_and_views_share_a_group_and_equal_numbers_in_two_samples_do_not():
    items = pd.DataFrame(
        {
            "item": list("abcdef"),
            "sample": ["s1", "s1", "s2", "s2", "s3", "s3"],
            "grain": ["1", "1", "1", "2", "1", ""],
            "content": ["h1", "h2", "h3", "h4", "h5", "h1"],
        }
    )
    grouped, grouped_by = group_items(items, [pd.DataFrame(np.eye(6), items["item"])], 5)
    assert grouped_by == "sample"
    assert grouped["duplicate_group"].tolist() == list("aacdea")
    assert grouped["group"].tolist() == ["s1", "s1", "s2", "s2", "s3", "s1"]
    assert (
        group_items(items.drop(columns="sample"), [pd.DataFrame(np.eye(6), items["item"])], 5)[1]
        == "item"
    )
