import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from volclass.core.errors import InputError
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
        database.execute("PRAGMA user_version = 2")
    before = path.read_bytes()
    with pytest.raises(InputError, match="schema version 2"), open_ledger(tmp_path):
        pass
    assert path.read_bytes() == before


def test_a_damaged_ledger_is_named(tmp_path):
    (tmp_path / "ledger.sqlite").write_text("not a database")
    with pytest.raises(InputError, match=r"ledger\.sqlite cannot be opened"), open_ledger(tmp_path):
        pass
