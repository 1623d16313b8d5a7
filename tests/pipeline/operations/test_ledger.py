import pandas as pd

from volclass.pipeline.operations.ledger import open_ledger


def test_of_two_runs_only_the_first_enters_an_item(tmp_path):
    def rows(*events):
        return {"events": pd.DataFrame({"event": events})}

    with open_ledger(tmp_path) as one, open_ledger(tmp_path) as other:
        assert one.enter(["a"], rows("=a"))
        assert not other.enter(["b", "a"], rows("b", "=a"))
        assert other.enter(["b"], rows("b"))
    assert pd.read_csv(tmp_path / "events.csv")["event"].tolist() == ["'=a", "b"]
