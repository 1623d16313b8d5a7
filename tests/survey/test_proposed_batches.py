import numpy as np
import pandas as pd
import pytest

from volclass.core.fingerprint import fingerprint
from volclass.core.output import write_table
from volclass.pipeline.stages import batches


def propose(project, count, feature="frequency_index", **columns):
    ids = pd.Series([f"{number:03}" for number in range(count)], dtype=str)
    folder = project.set_dir("set", "features")
    items = pd.DataFrame({"item": ids, "content": ids} | columns)
    write_table(items, folder / "items.parquet")
    write_table(pd.DataFrame({"item": ids, feature: np.arange(count)}), folder / "features.parquet")
    batches.run(project, "set")
    return pd.read_csv(project.set_dir("set", "batches") / "batches.csv", dtype=str)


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
    used = fingerprint(batches.__name__).split()[1::2]
    assert [file for file in used if file.startswith("survey/")] == ["survey/batches.py"]
