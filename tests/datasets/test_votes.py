"""A project whose ratings are one class per rater."""

import pandas as pd
from volclass.pipeline.operations.stage_runner import run_stage

from volclass.api.project import init
from volclass.demo.particles import write_particles
from volclass.learn.examples import Examples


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
    for stage in ("ash_index", "ash_features", "split"):
        run_stage(project, stage, "grains")
    examples = Examples.load(project.set_dir("grains", "split"))
    targets = examples.targets.set_axis(examples.items["item"])
    assert set(targets) == set(own) and targets.idxmax(axis=1).eq(own[targets.index]).all()
    assert targets.loc[rated.index, "lithic"].between(0.001, 0.1).all()
    assert "krippendorff_alpha" in pd.read_csv(
        project.root / "data/studies/votes/agreement/agreement.csv"
    )
