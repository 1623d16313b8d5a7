import numpy as np
import pandas as pd
import pytest

from volclass.core.files import write_text
from volclass.pipeline.modelling.grouping import group_items
from volclass.pipeline.modelling.labelling import join_labels

ITEMS = pd.DataFrame(
    {"item": ["x/a.png", "x/b.png", "y/c.png", "d.png"], "label": ["x", "x", "y", ""]}
)


@pytest.fixture
def labels_with(make_project):
    def join(classes, *rows):
        study = {"path": "ratings.csv", "rates": "grains"}
        project = make_project(ash={"grains": {"path": "grains"}}, ratings={"study": study})
        soft = [f"b1,{event},{shares}" for event, shares, _, _ in rows]
        details = [f"{raters},{selection}" for _, _, raters, selection in rows]
        folder = project.soft_labels_dir("study")
        write_text("\n".join([f"batch,event,{classes}", *soft]), folder / "soft_labels.csv")
        write_text("\n".join(["raters,selection", *details]), folder / "details.csv")
        return join_labels(project, "grains", ITEMS)

    return join


def test_experts_go_before_folders_and_repeats_are_pooled_by_raters(labels_with):
    labels = labels_with("X,Y", ("a", "0,1", 3, "audit"), ("a.png", "1,0", 1, "audit"))
    expected = {"x/a.png": [0.25, 0.75], "x/b.png": [1, 0], "y/c.png": [0, 1]}
    assert labels.targets[["x", "y"]].T.to_dict("list") == expected


def test_a_doubted_item_trains_on_its_new_label_and_is_never_scored_on_it(labels_with):
    labels = labels_with("x,y", ("a", "0,1", 2, "uncertain"), ("d", "0,1", 2, "uncertain"))
    assert labels.targets.loc[["x/a.png", "d.png"], "y"].tolist() == [1, 1]
    assert labels.truth.loc[["x/a.png", "d.png"]].to_numpy().tolist() == [[1, 0], [0, 0]]


def test_ratings_of_other_things_train_nothing_and_say_so(labels_with):
    labels = labels_with("joy,fear", ("500", "0.5,0.5", 2, "audit"))
    assert list(labels.targets) == ["x", "y"]
    assert labels.notes == ["The ratings of study match no item, so they train nothing."]


def test_copies_and_views_share_a_group_and_equal_numbers_in_two_samples_do_not():
    items = pd.DataFrame(
        {
            "item": list("abcdef"),
            "sample": ["s1", "s1", "s2", "s2", "s3", "s3"],
            "grain": ["1", "1", "1", "2", "1", ""],
            "content": ["h1", "h2", "h3", "h4", "h5", "h1"],
        }
    )
    grouped, grouped_by = group_items(items, [np.eye(6)], 5)
    assert grouped_by == "sample"
    assert grouped["grain"].tolist() == list("aacdea")
    assert grouped["group"].tolist() == ["s1", "s1", "s2", "s2", "s3", "s1"]
    assert group_items(items.drop(columns="sample"), [np.eye(6)], 5)[1] == "grain"
