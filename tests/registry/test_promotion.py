"""A real MLflow store. The client's calls are the ones that MLflow's UI makes."""

import shutil

import numpy as np
import pandas as pd
import pytest

from tests.registry.models import LABELS, model
from volclass.api.models import export, rollback
from volclass.core.errors import InputError
from volclass.core.files import folder_hash
from volclass.core.output import write_table
from volclass.models.card import ModelFolder
from volclass.pipeline.folder import Project
from volclass.registry.location import STORE_FILE
from volclass.registry.promotion import challenge, promote, roll_back
from volclass.registry.published import champion_folder
from volclass.registry.runs import Candidate, log_once
from volclass.registry.screens import mark_registered_runs
from volclass.registry.store import open_store


@pytest.fixture(scope="module")
def empty_store(tmp_path_factory):
    with open_store(folder := tmp_path_factory.mktemp("empty")):
        return folder / STORE_FILE


@pytest.fixture
def store(empty_store, tmp_path):
    shutil.copy(empty_store, tmp_path)
    with open_store(tmp_path) as opened:
        yield opened


@pytest.fixture
def publish(store, tmp_path):
    """Publish a model, and give the champion's version. Its data has one item of its own."""

    def run(mistakes, own_item=None, **changes):
        folder, contender = tmp_path / "model", model(mistakes, **changes)
        (stored := ModelFolder(folder)).save(card=contender.card, description="A model.")
        contender.held_out.save(stored.held_out_path)
        rows = pd.read_parquet(stored.held_out_path)
        own = rows.tail(1).assign(content=str(own_item or mistakes), role="test")
        pd.concat([rows, own]).to_parquet(stored.held_out_path, index=False)
        candidate = Candidate(stored, folder, folder_hash(folder))
        _, run.said = challenge(store, candidate, log_once(store, candidate, tmp_path), 0.02)
        return (champion := store.champion("ash")) and int(champion.version)

    return run


def test_publishing_is_idempotent(store, publish):
    assert [publish(mistakes) for mistakes in (60, 60, 40, 80, 40)] == [1, 1, 2, 2, 2]
    assert len(store.client.search_runs([store.experiment_id("ash")])) == 3


def test_steps_within_the_tolerance_stop_at_the_best_champions(publish):
    assert [publish(mistakes) for mistakes in (10, 14, 18, 10, 18)] == [1, 2, 2, 1, 1]


def test_a_rollback_holds(store, publish):
    assert [publish(mistakes) for mistakes in (60, 40, 50)] == [1, 2, 2]
    roll_back(store, "ash")
    assert [publish(40), publish(50)] == [1, 1]
    assert publish(40, temperature=2) == 1 and "settings of version 2" in publish.said
    with pytest.raises(InputError, match="no ash champion before version 1"):
        roll_back(store, "ash")
    assert publish(44) == 5


def test_an_alias_that_a_person_moved_or_removed_stays_so(store, publish):
    assert [publish(mistakes) for mistakes in (60, 40, 20)] == [1, 2, 3]
    store.client.set_registered_model_alias("ash", "champion", "1")
    assert [publish(20), publish(40)] == [1, 1]
    store.client.delete_registered_model_alias("ash", "champion")
    assert [publish(mistakes) for mistakes in (20, 60, 90)] == [None] * 3
    assert "against version 1's" in publish.said
    assert publish(30) == 5
    store.client.set_registered_model_alias("ash", "champion", "4")
    assert publish(30) == 4
    assert int(roll_back(store, "ash").version) == 5


def test_a_version_that_a_person_deleted_does_not_come_back(store, publish):
    assert [publish(60), publish(40)] == [1, 2]
    roll_back(store, "ash")
    store.client.delete_model_version("ash", "2")
    assert publish(40) == 1
    store.client.delete_model_version("ash", "1")
    assert publish(10) is None and "deleted" in publish.said


def test_a_person_promotes_a_held_version_and_it_is_the_standard(store, publish):
    assert [publish(0), publish(40, first_item=196)] == [1, 1]
    assert "volclass promote ash 2" in publish.said
    with pytest.raises(InputError, match=r"no version 7\. The newest is 2"):
        promote(store, "ash", 7)
    promote(store, "ash", 2)
    assert [publish(0), publish(42, first_item=196)] == [2, 3]


def test_rolled_back_settings_stay_out_whatever_the_data_or_seed(store, publish):
    assert [publish(60), publish(40, settings={"trees": 7})] == [1, 2]
    roll_back(store, "ash")
    assert publish(30, settings={"trees": 7}, seed=1) == 1
    assert "the settings of version 2" in publish.said
    assert publish(30, settings={"trees": 8}) == 4


def test_rolled_back_data_stays_out_under_other_names_or_another_seed(store, publish):
    assert [publish(60), publish(40)] == [1, 2]
    roll_back(store, "ash")
    assert publish(30, own_item=40, seed=1) == 1 and "data and settings of" in publish.said
    assert publish(30, data_hash="40") == 1
    assert publish(30) == 5


def test_promoting_an_earlier_champion_rolls_back_the_later_ones(store, publish):
    assert [publish(60), publish(40, settings={"trees": 7}), publish(20)] == [1, 2, 3]
    promote(store, "ash", 1)
    assert publish(10, settings={"trees": 7}) == 1 and "rolled back" in publish.said
    with pytest.raises(InputError, match="no ash champion before version 1"):
        roll_back(store, "ash")


def test_a_deleted_version_leaves_the_rest_of_the_lineage(store, publish):
    assert [publish(mistakes) for mistakes in (10, 12, 14)] == [1, 2, 3]
    store.client.delete_model_version("ash", "2")
    assert publish(16) == 3 and "version 1's" in publish.said
    assert int(roll_back(store, "ash").version) == 1


def test_tags_that_name_one_champion_each_still_chain(store, publish):
    assert [publish(mistakes) for mistakes in (60, 40, 20)] == [1, 2, 3]
    store.client.set_model_version_tag("ash", "3", "replaced", "2")
    assert publish(10) == 4
    assert store.champion("ash").tags["replaced"] == "3,2,1"


def test_runs_say_where_they_stand_and_carry_the_scores_of_their_verdict(store, publish):
    def runs():
        mark_registered_runs(store, "ash")
        found = store.client.search_runs([store.experiment_id("ash")])
        return {run.data.tags["version"]: run for run in found}

    assert [publish(mistakes) for mistakes in (60, 40, 80)] == [1, 2, 2]
    first, second, third = (runs()[number].data for number in "123")
    assert [run.tags["champion"] for run in (first, second, third)] == ["false", "true", "false"]
    assert first.tags["verdict"].startswith("replaced by version 2")
    assert third.tags["verdict"].startswith("refused: macro-F1 is 0.600 against version 2's 0.800")
    paired = {"paired_macro_f1": 0.6, "paired_champion_macro_f1": 0.8, "paired_items": 200}
    assert third.metrics == paired
    roll_back(store, "ash")
    names = {number: run.info.run_name for number, run in runs().items()}
    assert names["1"] == "Champion: xgboost on grains — promoted: it is the first"
    assert names["2"] == "xgboost on grains — rolled back by a person"


def test_a_class_may_have_a_name_that_mlflow_refuses_as_a_key(publish):
    labels = np.where(LABELS == "a", "VT+LP", "L&P (deep)")
    assert publish(0, truth=labels, said=labels) == 1


def test_the_champion_is_found_again_once_the_alias_moves(store, publish, tmp_path):
    def version():
        return ModelFolder(champion_folder(Project(tmp_path), "ash")).card.version

    assert [publish(60), version(), publish(40), version(), version()] == [1, 1, 2, 2, 2]
    store.client.set_registered_model_alias("ash", "champion", "1")
    assert version() == 1


def test_a_rollback_says_what_still_uses_the_old_version(publish, make_project, tmp_path, caplog):
    assert [publish(60), publish(40)] == [1, 2]
    for file in ("params.yaml", "dvc.yaml"):
        shutil.copy(make_project().root / file, tmp_path)
    write_table(pd.DataFrame({"model_version": [1, 2, 2]}), tmp_path / "results/grains.csv")
    assert rollback("ash", tmp_path).model_version == "1"
    assert "Version 2 is still used by" in caplog.text and "until you restart it" in caplog.text
    assert "results/grains.csv keeps 2 of 3 rows from ash version 2" in caplog.text
    assert export("ash", tmp_path / "exported", tmp_path).version == 1
