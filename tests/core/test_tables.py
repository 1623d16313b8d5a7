import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from volclass.core.errors import InputError
from volclass.core.output import write_table
from volclass.core.tables import read_table

SPELLINGS = {"event": ["id"], "depth_km": ["depth"], "time": []}


def read(tmp_path, content, name="table.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, SPELLINGS, required=["event"])


@pytest.mark.parametrize(
    "content",
    [
        "event,depth_km\n007,1.5\nMéru,-2\n",
        "\ufeffEvent;Depth (km)\r\n007;1,5\r\nMéru;-2\r\n",
        "Events, March\n\ndepth\tID\n1.5\t007\n\n\t\n\N{MINUS SIGN}2\tMéru\n",
        "sep=;\nid;depth;\n007;1,500;\nMéru;-2;\n",
        '#id | depth\r007 | 1.5\r"Méru"|-2',
        "event,depth\n007,1.5,\nevent,depth\nMéru,-2,\n",
        ",event,depth\n0,007,1.5\n1,Méru,-2\n",
        "event,depth\n007,1.5\nMéru,-2\n".encode("cp1252"),
        "event\tdepth\n007\t1.5\nMéru\t-2\n".encode("utf-16"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    table = read(tmp_path, content)
    assert table.cells["event"].tolist() == ["007", "Méru"]
    assert table.numbers("depth_km").tolist() == [1.5, -2]


def test_a_workbook_is_searched_for_its_table(tmp_path):
    path = tmp_path / "events.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["see the next sheet"]}).to_excel(book, sheet_name="a", index=False)
        rows = {"ID": [12], "Depth": [1.5], "Time": [pd.Timestamp("2024-03-02 01:00:05")]}
        pd.DataFrame(rows).to_excel(book, sheet_name="b", startrow=2, index=False)
    table = read_table(path, SPELLINGS, required=["event"])
    assert table.cells["event"].to_dict() == {4: "12"}
    assert table.times("time")[4] == pd.Timestamp("2024-03-02 01:00:05Z")


@pytest.mark.parametrize(
    "spelled",
    [
        "2009-03-20T00:02:44.5Z",
        "2009-03-20 13:02:44.5+13:00",
        "2009/03/20 00:02:44.5",
        "20.03.2009 00:02:44,5",
        "20/03/2009 00:02:44.5",
        "3/20/09 12:02:44.5 AM",
        "20 Mar 2009 00:02:44.5",
    ],
)
def test_date_spellings(tmp_path, spelled):
    times = read(tmp_path, f"event;time\na;{spelled}\n").times("time")
    assert times[2] == pd.Timestamp("2009-03-20 00:02:44.5Z")


def test_one_row_settles_the_day_order_for_the_column(tmp_path):
    times = read(tmp_path, "event,time\na,01/02/2024\nb,13/02/2024\n").times("time")
    assert times.dt.month.tolist() == [2, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("title\n\nevent,depth,time\na,1,\n\nb,deep,\n", "row 6: depth is 'deep'"),
        ('event,depth,time\na,"1,234",\n', "row 2: .* decimals or thousands"),
        ("event,depth,time\na,1e999,\n", "row 2: .* not a number"),
        ("event,depth,time\na,1,01/02/2024\n", "row 2: .* day or month"),
        ("event,depth,time\na,1,45123.5\n", "row 2: .* no date"),
        ("event,depth,time\na,1,02:44.2\n", "row 2: .* no date"),
        ("event,depth,time\na,1,2024-02-30\n", "row 2: .* not a time"),
        ("event,depth,time\na,1,5,2024-02-03\n", "row 2: column 4 has a value but no heading"),
        ("event,depth\n" + "a,1\n" * 60 + "a,1,5\n", "row 62: it has more cells"),
        ("event,Depth,depth\n", "two columns"),
        ("name,depth\n", "no column for event"),
        ("\n\n", "is empty"),
    ],
)
def test_bad_cells_are_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        table = read(tmp_path, content)
        table.numbers("depth_km")
        table.times("time")


@given(
    ids=st.lists(st.text('=+-@ab1,;"é', min_size=1), min_size=1, max_size=5),
    depth=st.floats(-1e6, 1e6),
    suffix=st.sampled_from([".csv", ".parquet"]),
)
def test_what_we_write_reads_back(tmp_path_factory, ids, depth, suffix):
    path = tmp_path_factory.mktemp("round") / f"table{suffix}"
    write_table(pd.DataFrame({"event": ids, "depth_km": depth}), path)
    table = read_table(path, SPELLINGS, required=["event", "depth_km"])
    assert table.cells["event"].tolist() == ids
    assert (table.numbers("depth_km") == depth).all()


def test_text_does_not_become_a_formula(tmp_path):
    write_table(pd.DataFrame({"=a": ["=1+1", "-5"], "b": [-1.0, 2]}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split() == ["'=a,b", "'=1+1,-1.0", "-5,2.0"]


def test_size_fractions_and_paths_need_no_apostrophe(tmp_path):
    table = pd.DataFrame({"image": "-1phi0phi/a.png", "size_fraction": ["-1phi0phi", "+63um"]})
    write_table(table, path := tmp_path / "out.csv")
    assert path.read_text().split()[1:] == [
        "./-1phi0phi/a.png,phi-1phi0",
        "./-1phi0phi/a.png,(+63um)",
    ]
    assert read_table(path, {}, ["image"]).cells["image"].eq(table["image"][0]).all()


@given(
    headings=st.lists(st.text('ab ,;|"\n', max_size=6), min_size=1, max_size=3),
    separator=st.sampled_from(",;\t"),
)
@example(headings=[";;;"], separator=",")
def test_what_a_quoted_heading_holds_shifts_no_column(tmp_path_factory, headings, separator):
    path = tmp_path_factory.mktemp("quoted") / "table.csv"
    names = [f"h{number}{heading}" for number, heading in enumerate(headings)]
    pd.DataFrame([[*names, "7"]], columns=[*names, "depth_km"]).to_csv(path, sep=separator)
    cells = read_table(path, SPELLINGS, required=["depth_km"]).cells
    assert cells["depth_km"].to_dict() == {2: "7"}


@pytest.mark.parametrize("word", ["Not at all", "None", "Pas du tout"])
def test_an_answer_in_words_is_not_a_blank_score(word):
    table = read_table(pd.DataFrame({"id": list("abc"), "VT": ["1", "NA", word]}), {}, ["VT"])
    with pytest.raises(InputError, match=f"row 4: VT is '{word}'"):
        table.scores("VT")
