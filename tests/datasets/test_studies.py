"""The stages `ratings`, `agreement` and `soft_labels`, which run in turn."""

import pandas as pd
import pytest

from tests.labels.support import noisy_scores, study
from volclass.api.project import init
from volclass.core.errors import InputError
from volclass.core.files import folder_hashes
from volclass.demo.particles import write_particles
from volclass.pipeline.records import Agreement, SoftLabels, Split
from volclass.pipeline.stages import run_stage

HEADER = "batch,event,rater,VT,LP,selection\n"


@pytest.fixture
def run_study(make_project):
    def run(text, method="weighted", **settings):
        project = make_project(
            ratings={"s": {"path": "r.csv", **settings}}, soft_labels={"method": method}
        )
        (project.root / "r.csv").write_text(text)
        for stage in ("ratings", "agreement", "soft_labels"):
            run_stage(project, stage, "s")
        return project

    return run


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b,2,a,5,350,", "r.csv, row 3: LP is 350.*scale 0 to 100.*to_be_between"),
        ("b,,a,5,5,", "r.csv, row 3: event is empty.*to_not_be_null"),
        ("b,1,a,5,5,", "(?s)row 2: .*row 3: .*only once.*to_be_unique"),
        ("b,2,a,5,5,chosen", "row 3: selection is chosen.*to_be_in_set"),
    ],
)
def test_the_suite_stops_a_bad_row(run_study, row, message):
    with pytest.raises(InputError, match=message):
        run_study(f"{HEADER}b,1,a,0,100,audit\n{row}\n", scale=[0, 100])


def test_outputs_repeat_byte_for_byte_and_follow_the_chosen_method(run_study):
    text = study(noisy_scores(0, missing=0.1)).table.to_csv(index=False)
    first = folder_hashes(run_study(text, "paper").root / "data")
    assert folder_hashes(run_study(text, "paper").root / "data") == first
    chosen, paper, weighted = (
        first[f"labels/none/s/{name}.csv"] for name in ("soft_labels", "paper", "weighted")
    )
    assert chosen == paper != weighted


def test_details_follow_the_labels_and_only_a_named_rater_is_left_out(run_study):
    rows = "b,=1,7,1,-1,audit\nb,=1,8,1,0,audit\nb,02,8,0,1,audit\nb,02,9,-1,1,uncertain\n"
    record = SoftLabels.of(run_study(HEADER + rows, exclude_raters=[7]), "s")
    details = record.details.reset_index()[["event", "raters", "selection"]]
    assert details.to_numpy().tolist() == [["=1", 1, "audit"], ["02", 2, "uncertain"]]
    assert list(record.labels.reset_index()["event"]) == ["=1", "02"]


def test_a_study_that_awaits_answers_gives_empty_tables(run_study):
    folder = SoftLabels.of(run_study(HEADER), "s").folder
    assert (folder / "soft_labels.csv").read_text() == "batch,event,VT,LP\n"


def test_init_takes_votes_and_the_split_learns_their_shares(tmp_path):
    write_particles(ash := tmp_path / "grains", 36, 0)
    own = pd.read_csv(ash / "labels.csv", index_col="file")["label"]
    rated = own[own != "lithic"]
    # Two raters follow the folders, and one calls everything lithic.
    votes = pd.concat({"a": rated, "b": rated, "c": rated.map(lambda _: "Lithic")}, names=["rater"])
    votes.rename_axis(["rater", "event"]).to_csv(tmp_path / "votes.csv")
    project = init(tmp_path / "p", ash=ash, ratings=tmp_path / "votes.csv")
    assert project.params.ratings["votes"].rates == "grains"
    for stage in ("ratings", "agreement", "soft_labels"):
        run_stage(project, stage, "votes")
    for stage in ("ash_index", "features", "split"):
        run_stage(project, stage, "grains")
    examples = Split.of(project, "grains").examples()
    targets = examples.targets.set_axis(examples.items["item"])
    assert set(targets) == set(own) and targets.idxmax(axis=1).eq(own[targets.index]).all()
    assert targets.loc[rated.index, "lithic"].between(0.001, 0.1).all()
    assert "krippendorff_alpha" in Agreement.of(project, "votes").table
