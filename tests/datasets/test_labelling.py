import numpy as np
import pandas as pd
import pytest
from volclass.pipeline.modelling.grouping import group_items
from volclass.pipeline.modelling.labelling import join_labels

from volclass.core.files import write_text
from volclass.labels.ratings import read_ratings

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
            project.soft_labels_dir("study") / "ratings.parquet"
        )
        labels = join_labels(project, "grains", ITEMS)
        return *labels.sources.labels(labels.sources.items), labels.notes

    return join


def test_experts_go_before_folders_and_repeats_are_pooled_by_raters(labels_with):
    targets, _, notes = labels_with("X,Y", ("a", "0,1", 3, "audit"), ("a.png", "1,0", 1, "audit"))
    expected = {"x/a.png": [0.25, 0.75], "x/b.png": [1, 0], "y/c.png": [0, 1]}
    assert targets[["x", "y"]].T.to_dict("list") == expected and not notes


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
    *_, (note,) = labels_with("x,why", ("a", "0,1", 2, "audit"))
    assert "labels of grains have y, and only its ratings have why" in note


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
    assert grouped["grain"].tolist() == list("aacdea")
    assert grouped["group"].tolist() == ["s1", "s1", "s2", "s2", "s3", "s1"]
    assert (
        group_items(items.drop(columns="sample"), [pd.DataFrame(np.eye(6), items["item"])], 5)[1]
        == "grain"
    )
