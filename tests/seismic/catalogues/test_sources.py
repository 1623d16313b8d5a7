"""The formats in which analysts' classes are kept."""

import shutil
from contextlib import suppress

import obspy
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from obspy.core import event as qml
from typer.testing import CliRunner

from tests.seismic.catalogues.observatory import LABELS, analysed, write, write_s_files
from tests.seismic.signals import START
from volclass.api import seismic
from volclass.cli.app import app
from volclass.core.errors import InputError
from volclass.seismic.catalogues.reading import read_catalogue

SUMMIT = (-20, -150)


def lags_s(events):
    return [obspy.UTCDateTime(time.isoformat()) - START for time in events["time"]]


def s_files(folder):
    write_s_files(analysed(), folder)
    deleted = write_s_files(analysed(["XX"]), folder / "scrap")[0]
    shutil.move(deleted.parents[2], folder / "REA/DELET")
    write(analysed(["XX"]), folder / "REA/VOLC_/CAT/all.CAT", "NORDIC")
    return folder


def a_file_each(folder):
    for number, event in enumerate(analysed()):
        write(qml.Catalog([event]), folder / f"{number}.qml", "QUAKEML")
    obspy.read_inventory().write(folder / "stations.xml", "STATIONXML")
    return folder


LAYOUTS = {
    "select.out": lambda folder: write(analysed(), folder / "select.out", "NORDIC"),
    "Nordic2": lambda folder: write(analysed(), folder / "a.nor", "NORDIC", nordic_format="NEW"),
    "a list of S-files": lambda folder: write_s_files(analysed(), folder),
    "REA": s_files,
    "SeisComP": lambda folder: write(analysed(), folder / "events.xml", "SCML"),
    "SeisComP 0.9": lambda folder: write(analysed(), folder / "e.xml", "SCML", version="0.9"),
    "QuakeML": lambda folder: write(analysed(), folder / "events.xml", "QUAKEML"),
    "QuakeML for each event": a_file_each,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_times_places_picks_and_classes(tmp_path, layout):
    events = read_catalogue(source := LAYOUTS[layout](tmp_path))
    assert lags_s(events) == [0.5, 100.5, 200.5, 300.5]
    assert list(events["label"]) == LABELS
    assert list(events["depth_km"]) == [0, 1, 2, 3] and set(events["magnitude"]) == {1.5}
    assert obspy.UTCDateTime(events["p_picks"].iloc[1].removeprefix("AAA=")) == START + 101.5
    assert list(read_catalogue(source)["event"]) == list(events["event"].unique())


def test_the_command_takes_many_files_and_its_output_gives_the_classes_again(tmp_path):
    files, output = write_s_files(analysed(), tmp_path), tmp_path / "events.csv"
    arguments = ["seismic", "catalogue", *map(str, files), "--centre=-20,-150", "-o", str(output)]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    assert list(read_catalogue(output)["label"]) == LABELS
    assert set(read_catalogue(output, {"label": ""})["label"]) == {""}


def test_a_column_of_classes_is_not_taken_from_grades_or_results():
    times = ["2024-01-01 10:00", "2024-01-01 11:00"]
    for columns in ({"class": ["A", "B"]}, {"label": ["VT", "LP"], "unfamiliar": False}):
        assert "label" not in seismic.catalogue(pd.DataFrame({"time": times, **columns}), SUMMIT)


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\n".join(line.rstrip() for line in text.splitlines()),
        lambda text: "\ufeff\n" + text.replace("  1\n", "\n"),
        lambda text: text.replace("  3\n", "\n").replace("VOLC MAIN", "volc main"),
        lambda text: text.replace(f" {START.year} ", f"   {START.year % 100:02} "),
    ],
)
def test_nordic_files_as_editors_and_scripts_leave_them(tmp_path, edit):
    clean = read_catalogue(path := write(analysed(), tmp_path / "select.out", "NORDIC"))
    path.write_bytes(edit(path.read_text()).encode())
    pd.testing.assert_frame_equal(read_catalogue(path), clean)


def test_a_damaged_s_file_costs_no_other_and_a_damaged_pick_only_the_picks(tmp_path, capsys):
    files = write_s_files(analysed(), tmp_path)
    files[0].write_text("no event\n")
    files[1].write_text(files[1].read_text().replace("41.500", "4l.5OO"))
    events = read_catalogue(tmp_path)
    assert list(events["label"]) == LABELS[1:] and list(events["p_picks"] != "") == [0, 1, 1]
    told = capsys.readouterr().err
    assert f"{files[0]}, line 1: an event must begin" in told and "without its picks" in told
    with pytest.raises(InputError, match="line 1: an event must begin with its date and time"):
        read_catalogue(files[0])


def test_a_seiscomp_comment_is_known_by_its_id(tmp_path):
    catalog = analysed([""])
    catalog[0].comments = [qml.Comment(text="TO")]
    path = write(catalog, tmp_path / "events.xml", "SCML")
    text = path.read_text()
    for key, columns in [("class", {}), ("eventTypeComment", {"label": "eventTypeComment"})]:
        path.write_text(text.replace(str(catalog[0].comments[0].resource_id), key))
        assert list(read_catalogue(path, columns)["label"]) == ["TO"]


def test_volcanic_types_in_a_table_are_offered_as_classes(capsys):
    table = pd.DataFrame({"time": ["2024-01-01 10:00"], "Tipo": "VT"})
    assert "label" not in seismic.catalogue(table, SUMMIT)
    assert "pass --column label=Tipo" in capsys.readouterr().err


def test_two_events_in_one_second_stay_two(tmp_path):
    path = write(analysed(["VT", "LP"], step_s=0.3), tmp_path / "select.out", "NORDIC")
    assert list(seismic.catalogue(path, SUMMIT, unique=True)["label"]) == ["VT", "LP"]


def test_seiscomps_own_types_are_classes_or_withdraw_an_event(tmp_path):
    path = write(analysed([""] * 3), tmp_path / "events.xml", "SCML")
    text = path.read_text().replace("schema/0.12", "schema/0.15")
    for kind in ("volcanic long-period", "duplicate"):
        text = text.replace("<type>earthquake<", f"<type>{kind}<", 1)
    path.write_text(text)
    events = read_catalogue(path)[["event", "type", "label"]].to_numpy().tolist()
    assert events == [["e0", *["volcanic long-period"] * 2], ["e2", "earthquake", ""]]


@pytest.mark.parametrize(
    ("comments", "label"),
    [
        (["Felt in town", "Clase: TO"], "TO"),
        (["event_class=h"], "h"),
        (["Hybrid"], "Hybrid"),
        (["analyst=ana\nclass=TO"], "TO"),
        (["class=LP; analyst=ana"], "LP"),
        (["analyst: ana, class: VT, distal"], "VT, distal"),
        (["reviewed", "quality: A"], ""),
        (["label=LP", "probability:LP=0.8100", "unfamiliar=false"], ""),
    ],
)
def test_a_class_among_other_comments(comments, label):
    catalog = analysed([""])
    catalog[0].comments = [qml.Comment(text=text, force_resource_id=False) for text in comments]
    assert list(read_catalogue(catalog)["label"]) == [label]


@pytest.mark.parametrize("separator", [",", ", ", ";", "\t"])
def test_swarms_tags(tmp_path, separator):
    rows = [
        ("2024-01-01 10:00:00", "AAA HHZ XX --", "VT - distal"),
        ("2024-01-01 10:00:01", "BBB EHZ XX", "VT - distal"),
        ("2024-01-01 10:00:02", "BBB EHZ XX", "Rock Fall"),
        ("2024-01-01 10:05:00", "AAA HHZ XX --", "Unclassified"),
    ]
    lines = ["Night shift", *map(separator.join, rows)]
    (path := tmp_path / "tags.csv").write_text("\n".join(lines).replace("AAA ", "A/A ", 1))
    events = seismic.catalogue(path, SUMMIT, timezone="America/Bogota")
    assert list(events["label"]) == ["VT - distal", "Rock Fall", ""]
    assert list(events["time"].dt.strftime("%H:%M:%S")) == ["10:00:00", "10:00:02", "10:05:00"]


def test_a_bad_tag_is_refused_with_its_row(tmp_path):
    (path := tmp_path / "tags.csv").write_text("2024-01-01 10:00:00,LP\n\n2024-01-01 1o:00,VT\n")
    with pytest.raises(InputError, match=r"tags\.csv, row 3: time is"):
        read_catalogue(path)


@pytest.mark.parametrize(("depth", "error", "depth_km"), [(6, 1.3, 6), (-60, 90, -0.06)])
def test_a_run_of_quakemigrate_in_km_or_metres(tmp_path, depth, error, depth_km):
    for folder in ("events", "picks"):
        (tmp_path / "locate" / folder).mkdir(parents=True)
    for minute in (1, 2):
        name, at = f"20140824000{minute}09140", f"2014-08-24T00:0{minute}"
        (tmp_path / f"locate/events/{name}.event").write_text(
            "EventID,DT,X,Y,Z,COA,GAU_ErrZ,ML\n"
            f"{name},{at}:08.920000Z,-16.9,64.7,{depth},4.9,{error},1.1\n"
        )
    (tmp_path / f"locate/picks/{name}.picks").write_text(
        "Station,Phase,ModelledTime,PickTime,PickError,SNR\n"
        f"AAA,P,{at}:11.9Z,{at}:11.95Z,0.1,16\nAAA,S,{at}:14.2Z,{at}:14.2Z,0.1,21\n"
        f"BBB,P,{at}:12.1Z,-1,-1,-1\nCCC,P,{at}:13.6Z,{at}:12.4Z,0.1,9\n"
    )
    (tmp_path / "triggered.csv").write_text("EventID,CoaTime\n")
    events = read_catalogue(tmp_path)
    columns = ["event", "latitude", "longitude", "depth_km", "magnitude", "p_picks"]
    assert events.loc[2, columns].to_list() == [
        *(name, 64.7, -16.9, depth_km, 1.1, f"AAA={at}:11.950000Z")
    ]
    assert list(read_catalogue(tmp_path, {"depth_m": "Z"})["depth_km"]) == [depth / 1000] * 2


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    (tags := folder / "tags.csv").write_text("2024-01-01 10:00:00,AAA HHZ XX --,LP\n" * 2)
    (located := folder / "a.event").write_text("DT,X,Y,Z\n2014-08-24T00:01:08Z,-16.9,64.7,6\n")
    nordic, seiscomp = (write(analysed(["LP"]), folder / f, f) for f in ("NORDIC", "SCML"))
    return [(path, path.read_bytes()) for path in (tags, located, nordic, seiscomp)]


@given(st.floats(0, 1), st.integers(0, 9), st.binary(max_size=6))
def test_any_damage_is_read_or_refused(samples, place, lost, added):
    for path, content in samples:
        at = int(place * len(content))
        path.write_bytes(content[:at] + added + content[at + lost :])
        with suppress(InputError):
            assert len(seismic.catalogue(path, SUMMIT)) <= 2
