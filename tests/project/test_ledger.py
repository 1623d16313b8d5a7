import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from volclass.core.errors import InputError
from volclass.core.output import write_table
from volclass.project.ledger import open_ledger


def test_of_two_runs_only_the_first_enters_an_item(tmp_path):
    def rows(*events):
        return {"events": pd.DataFrame({"event": events})}

    with open_ledger(tmp_path) as one, open_ledger(tmp_path) as other:
        assert one.enter(["a"], rows("=a"))
        assert not other.enter(["b", "a"], rows("b", "=a"))
        assert other.enter(["b"], rows("b"))
    assert pd.read_csv(tmp_path / "events.csv")["event"].tolist() == ["'=a", "b"]


def test_a_later_version_s_ledger_is_refused_and_left_as_it_was(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "ledger.sqlite")) as database:
        database.execute("PRAGMA user_version = 3")
    before = path.read_bytes()
    with pytest.raises(InputError, match="schema version 3"), open_ledger(tmp_path):
        pass
    assert path.read_bytes() == before


def test_a_damaged_ledger_is_named(tmp_path):
    (tmp_path / "ledger.sqlite").write_text("not a database")
    with pytest.raises(InputError, match=r"ledger\.sqlite cannot be opened"), open_ledger(tmp_path):
        pass


def events(folder):
    return pd.read_csv(folder / "events.csv", dtype=str, keep_default_na=False)


def enter(folder, key, **cells):
    with open_ledger(folder) as ledger:
        ledger.enter([key], {"events": pd.DataFrame([{"event": key} | cells])})


def test_a_new_row_is_appended_and_reads_none_of_the_history(tmp_path):
    def steps_for_one_more(name):
        steps = []
        with open_ledger(tmp_path) as ledger:
            ledger.database.set_progress_handler(lambda: steps.append(1), 1)
            ledger.enter([name], {"events": pd.DataFrame({"event": [name]})})
        return len(steps)

    enter(tmp_path, "first")
    early, inode = steps_for_one_more("early"), (tmp_path / "events.csv").stat().st_ino
    with open_ledger(tmp_path) as ledger:
        keys = list(map(str, range(3000)))
        ledger.enter(keys, {"events": pd.DataFrame({"key": keys, "event": keys})})
    assert steps_for_one_more("late") <= 1.1 * early
    assert (tmp_path / "events.csv").stat().st_ino == inode
    assert list(events(tmp_path)["event"]) == ["first", "early", *keys, "late"]
    assert (tmp_path / "ledger.sqlite").stat().st_size < 200 * len(keys)


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("event\nhalf a r")])
def test_a_table_is_written_afresh_if_it_is_damaged_or_gains_a_column(tmp_path, damage):
    enter(tmp_path, "a", VT=0.25)
    damage(tmp_path / "events.csv")
    enter(tmp_path, "b", VT=0.5)
    enter(tmp_path, "c", LP=1)
    found = events(tmp_path)[["event", "VT", "LP"]].to_numpy().tolist()
    assert found == [["a", "0.25", ""], ["b", "0.5", ""], ["c", "", "1"]]


def test_an_edited_table_is_kept_but_a_copied_one_is_not(tmp_path):
    enter(first := tmp_path / "first", "a")
    shutil.copytree(first, copy := tmp_path / "copy", copy_function=shutil.copy)
    (first / "events.csv").write_text(edited := "event,note\na,felt in town\n")
    for folder in (first, copy):
        enter(folder, "b")
        assert list(events(folder)["event"]) == ["a", "b"]
    assert (first / "events.csv.1.old").read_text() == edited
    assert not list(copy.glob("*.old"))


@settings(max_examples=20, deadline=None)
@given(st.lists(st.text('a,"\n\r é', min_size=1).map("x{}".format), min_size=1, max_size=3))
def test_any_text_comes_back_as_it_was(tmp_path_factory, notes):
    folder = tmp_path_factory.mktemp("ledger")
    for number, note in enumerate(notes):
        enter(folder, str(number), note=note)
    assert list(events(folder)["note"]) == notes


def test_a_ledger_of_schema_1_keeps_its_items_and_rows(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "formats/project-0.2.zip", tmp_path)
    with closing(sqlite3.connect(tmp_path / "results/ledger.sqlite")) as database, database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
        ((key,),) = database.execute("SELECT key FROM items")
        (tmp_path / "first").write_bytes(
            database.execute("SELECT parquet FROM results").fetchone()[0]
        )
        first = pd.read_parquet(tmp_path / "first")
        later = first.assign(event="=later", OT=0.5)
        database.execute("INSERT INTO results VALUES (NULL, 'events', ?)", [later.to_parquet()])
    write_table(pd.concat([first, later]), tmp_path / "events.csv")
    with open_ledger(tmp_path / "results") as ledger:
        assert key in ledger
    assert (tmp_path / "results/events.csv").read_bytes() == (tmp_path / "events.csv").read_bytes()
