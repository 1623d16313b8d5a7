import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from volclass.core.fingerprint import fingerprint
from volclass.pipeline import stages
from volclass.pipeline.records import Measurements
from volclass.survey.batches import STRATA, stratified_batches, stratifier


def values(count, seed=0):
    return pd.Series(np.random.default_rng(seed).normal(size=count)).rename(lambda n: f"e{n}")


@given(st.integers(0, 150), st.integers(1, 9), st.integers(1, 14), st.integers(0, 99))
def test_batches_are_distinct_equal_and_as_many_as_can_be(items, count, size, seed):
    index = values(items, seed)
    batches = stratified_batches(index, count, size, seed)
    assert len(batches) == (min(count, items // size) * size or items)
    assert batches["event"].is_unique
    assert len(pd.crosstab(batches["batch"], batches["stratum"]).drop_duplicates()) <= 1
    drawn = [index[batches["event"][batches["stratum"] == stratum]] for stratum in STRATA]
    ends = [end for part in drawn if len(part) for end in (part.min(), part.max())]
    assert ends == sorted(ends)


def test_the_papers_design():
    batches = stratified_batches(values(500), 8, 10, seed=1)
    quotas = pd.crosstab(batches["batch"], batches["stratum"])[list(STRATA)]
    assert list(quotas.index) == [f"b{number}" for number in range(1, 9)]
    assert quotas.to_numpy().tolist() == [[3, 4, 3]] * 8


def test_every_item_is_equally_likely_to_be_drawn():
    index = values(40)
    drawn = pd.concat(stratified_batches(index, 1, 10, seed) for seed in range(400))
    assert drawn["event"].value_counts().to_numpy() / 400 == pytest.approx([0.25] * 40, abs=0.08)


def test_only_the_seed_decides_and_not_the_order_of_rows():
    index = values(100).round(0)
    first = stratified_batches(index, 3, 10, seed=1)
    assert first.equals(stratified_batches(index[::-1], 3, 10, seed=1))
    assert not first.equals(stratified_batches(index, 3, 10, seed=2))


def test_without_a_frequency_index_the_main_direction_stratifies():
    trend = np.arange(20.0)
    features = pd.DataFrame({"frequency_index": np.nan, "a": trend, "b": trend**3, "flat": 1.0})
    assert stratifier(features).is_monotonic_increasing
    features["frequency_index"] = [np.nan, *-trend[1:]]
    assert stratifier(features).tolist() == list(-trend[1:])


def propose(project, count, feature="frequency_index", **columns):
    ids = pd.Series([f"{number:03}" for number in range(count)], dtype=str)
    items = pd.DataFrame({"item": ids, "content": ids} | columns).set_index("item")
    features = pd.DataFrame({feature: np.arange(count)}, items.index)
    Measurements.of(project, "set").save(items=items, features=features)
    stages.run_stage(project, "batches", "set")
    return pd.read_csv(project.root / "data/sets/set/batches/batches.csv", dtype=str)


@pytest.mark.parametrize(
    ("items", "sizes", "message"),
    [
        (100, [10] * 8, "8 batches of 10, stratified by frequency_index"),
        (27, [10, 10], "would take 80 items; there are 27"),
        (6, [6], "1 batch of 6"),
        (0, [], "no batches"),
    ],
)
def test_it_makes_the_batches_that_it_can(make_project, capsys, items, sizes, message):
    table = propose(make_project(), items)
    assert list(table) == ["batch", "event", "stratum"]
    assert table.groupby("batch").size().tolist() == sizes
    assert message in capsys.readouterr().err


def test_a_grain_or_a_copied_file_is_shown_once(make_project):
    grains = ["g1", "g1", "g1", "g2", "", "", ""]
    table = propose(make_project(), 7, "solidity", grain=grains, content=list("abcdeff"))
    assert sorted(table["event"]) == ["000", "003", "004", "005"]


def test_a_change_to_the_web_app_does_not_rerun_it():
    used = {line.split(":")[0] for line in fingerprint(stages.STAGES["batches"]).splitlines()}
    assert {module for module in used if ".survey" in module} == {"volclass.survey.batches"}
