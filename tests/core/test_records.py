import numpy as np
import pandas as pd
import pytest

from volclass.core.records import Array, Arrays, Json, Record, Summary, Table, Text
from volclass.core.settings import Settings

IDS = ["007", "NA", "=1", "1e3"]


class Counts(Settings):
    items: int
    notes: tuple[str, ...] = ()


class Sample(Record):
    stored = Table("stored.parquet", ["item"])
    listed = Table("listed.csv", ["item"], ["label"])
    samples = Array("samples.npy")
    named = Arrays("named.npz")
    facts = Json("facts.json")
    summary = Summary("summary.json", Counts)
    note = Text("note.txt")


@pytest.mark.parametrize("field", ["stored", "listed"])
def test_a_table_keeps_its_ids_text_and_numbers(tmp_path, field):
    table = pd.DataFrame({"label": ["NA", "01", "", "None"], "NA": [0.1, np.nan, -2, 1e-9]}, IDS)
    Sample(tmp_path / "new").save(**{field: table})
    found = getattr(Sample(tmp_path / "new"), field)
    pd.testing.assert_frame_equal(found, table.rename_axis("item"))


@pytest.mark.parametrize("field", ["stored", "listed"])
def test_an_empty_table_keeps_its_columns(tmp_path, field):
    Sample(tmp_path).save(**{field: pd.DataFrame(columns=["label", "share"])})
    found = getattr(Sample(tmp_path), field)
    assert found.empty and (found.index.name, list(found)) == ("item", ["label", "share"])


def test_every_other_kind_of_file_comes_back_as_it_went(tmp_path):
    plain = {"facts": {"volcán": [1, None]}, "summary": Counts(items=2, notes=["a"]), "note": "é"}
    Sample(tmp_path).save(samples=np.eye(2), named={"ids": np.array(IDS)}, **plain)
    record = Sample(tmp_path)
    assert {field: getattr(record, field) for field in plain} == plain
    assert record.samples.tolist() == [[1, 0], [0, 1]] and record.named["ids"].tolist() == IDS


def test_a_file_is_read_once_and_again_after_a_save(tmp_path):
    record = Sample(tmp_path)
    assert not record.has("note")
    record.save(note="first")
    assert record.note == "first"
    record.path("note").unlink()
    assert record.note == "first"
    record.save(note="second")
    assert (record.note, Sample(tmp_path / "other").has("note")) == ("second", False)


def test_a_failed_or_misspelt_save_changes_nothing(tmp_path):
    Sample(tmp_path).save(facts=[1])
    with pytest.raises(TypeError):
        Sample(tmp_path).save(facts=[object()])
    with pytest.raises(AttributeError):
        Sample(tmp_path).save(fact=[2])
    assert Sample(tmp_path).facts == [1] and len(list(tmp_path.iterdir())) == 1
