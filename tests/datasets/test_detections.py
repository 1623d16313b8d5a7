import time

import numpy as np
import pandas as pd
import pytest
from obspy import UTCDateTime, read_events
from obspy.core.inventory import Inventory, Network

from tests.seismic.detection.records import START, network, stream, write_sds
from tests.seismic.fdsn_server import SUMMIT, Service, serving, station
from volclass.api import arrivals, project, seismic
from volclass.core.errors import InputError
from volclass.datasets import open_dataset
from volclass.datasets.catalogue_activity import (
    catalogue_activity,
    peoples_labels,
    with_peoples_labels,
)
from volclass.datasets.identity import among_events
from volclass.pipeline.editing import set_param
from volclass.pipeline.folder import Project
from volclass.pipeline.stages import run_stage
from volclass.report.event_sections import catalogue_section
from volclass.seismic.catalogues.labelled_times import with_labelled_times
from volclass.seismic.services import continuous

TIMES_S = [200 + 70 * at for at in range(30)]
CENTRE = (10, 20)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Every fifth event is of one family. The rest are high and low in frequency by turns."""
    shapes = [{"band_hz": [(5, 15), (1, 4)][at % 2]} for at in range(len(TIMES_S))]
    shapes[::5] = [{"seed": 99, "band_hz": (2, 9)}] * 6
    events = [(time_s, 2000, shape) for time_s, shape in zip(TIMES_S, shapes, strict=True)]
    return write_sds(tmp_path_factory.mktemp("volcano"), stream(network(2500, 3, events)))


def listed(numbers, **columns):
    times = [(START + TIMES_S[number] - 1).datetime for number in numbers]
    return pd.DataFrame({"time": times, **columns})


def run(folder, *stages, **inputs):
    made = project.init(folder, **inputs)
    (name,) = made.params.catalogues
    run_stage(made, "check")
    for stage in ("catalogue", "windows", "features", *stages):
        run_stage(made, stage, name)
    return open_dataset(made, name)


def test_waveforms_alone_give_a_data_set_whose_families_stay_in_one_fold(archive, tmp_path):
    labels = listed(range(30), label=["VT", "LP"] * 15)
    dataset = run(tmp_path, "split", waveforms=archive, labels=labels)
    items, alone = dataset.items(), seismic.detect(archive).events.set_index("event")
    assert dataset.detected
    assert items["label"].tolist() == labels["label"].tolist()
    assert items["amplitude"].tolist() == alone["amplitude"].tolist()
    assert items["family"].ne("").tolist() == [at % 5 == 0 for at in range(30)]
    members = dataset.split.items.loc[items.index[::5]]
    assert members[["fold", "mixed_fold", "role"]].nunique().eq(1).all()
    assert len(catalogue_activity(dataset).rsam) == 3 * 42


def rated(dataset, votes):
    (dataset.project.root / "votes.csv").write_text(votes)
    set_param(dataset.project.root, ["ratings", "v"], {"path": "votes.csv", "rates": dataset.name})
    made = Project(dataset.project.root)
    for stage, name in [("ratings", "v"), ("soft_labels", "v"), ("split", dataset.name)]:
        run_stage(made, stage, name)
    return open_dataset(made, dataset.name)


def test_with_a_catalogue_each_event_appears_once(archive, tmp_path):
    catalogue = listed([3, 4, 9], id=[*"abc"], latitude=10, longitude=20, depth_km=2, magnitude=1)
    catalogue.loc[3] = [(START - 86400).datetime, "before", 10, 20, 2, 1]
    catalogue["label"] = ["", "", "VT", "LP"]
    dataset = run(tmp_path, waveforms=archive, catalogue=catalogue, centre=CENTRE)
    # An event keeps its analyst's class even where it has no waveforms.
    assert peoples_labels(dataset).to_dict() == {"before": "LP", "c": "VT"}
    # So does one that raters labelled, but a tie is no label.
    votes = "event,rater,label\na,x,VT\na,y,LP\nb,x,LP\nb,y,LP\nBEFORE,x,VT\nBEFORE,y,VT\nc,x,LP"
    assert peoples_labels(rated(dataset, votes)).to_dict() == {"b": "LP", "before": "VT", "c": "LP"}
    assert any("overrule 1 of the labels" in note for note in dataset.split.summary.notes)
    events = dataset.catalogue.events
    assert len(events) == 31
    own = events[events["found_by"] == "catalogue"]
    assert own["event"].to_dict() == {0: "before", 4: "a", 5: "b", 10: "c"}
    assert own["amplitude"].notna().tolist() == [False, True, True, True]


def test_new_detections_leave_the_split_alone_and_each_is_recorded_once(tmp_path):
    """One station is late, and the others' next events repeat earlier ones."""
    events = [
        (time_s, 2000, {"seed": at % 20, "band_hz": [(5, 15), (1, 4)][at % 2]})
        for at, time_s in enumerate(TIMES_S)
    ]
    first, *others = stream(network(2500, 3, events), start=START - 0.2)
    write_sds(folder := tmp_path / "etna", [one.slice(None, START + 1570) for one in others])
    labels = listed(range(20), label=["VT", "LP"] * 10)
    made = run(tmp_path / "project", waveforms=folder, labels=labels).project
    (name,) = made.params.catalogues

    def rerun(*stages):
        for stage in ("catalogue", "windows", "features", "split"):
            run_stage(made, stage, name)
        for stage in stages:
            run_stage(made, *stage.format(name).split())
        return open_dataset(made, name)

    before = rerun("train {} linear", "figures {}", "publish", "classify {}").split.items
    assert arrivals.record_catalogues(made.root) == 20
    write_sds(folder, [one.slice(START + 1570.01) for one in others])
    pd.testing.assert_frame_equal(rerun("classify {}").split.items, before)
    assert arrivals.record_catalogues(made.root) == 10
    write_sds(folder, [first])
    assert len(set(rerun("classify {}").items().index) - set(before.index)) > 20
    assert arrivals.record_catalogues(made.root) == 0
    assert len(pd.read_csv(made.root / "results/catalogue_events.csv")) == 30


def test_peoples_labels_reach_every_result_and_a_revised_catalogue_adds_no_row(archive, tmp_path):
    place = {"latitude": 10, "longitude": 20, "depth_km": 2}
    catalogue = listed(range(30), id=[f"e{n}" for n in range(30)], label=["VT", "LP"] * 15, **place)
    catalogue.loc[30] = [(START - 3600).datetime, "unrecorded", "LP", *place.values()]
    catalogue.to_csv(file := tmp_path / "events.csv", index=False)
    dataset = run(tmp_path / "p", "split", waveforms=archive, catalogue=file, centre=CENTRE)
    made, name = dataset.project, dataset.name
    for stage in ("train {} linear", "figures {}", "publish"):
        run_stage(made, *stage.format(name).split())

    def revised(table):
        table.to_csv(file, index=False)
        for stage in ("catalogue", "windows", "features", "batches", "split", "classify"):
            run_stage(made, stage, name)
        return arrivals.record_catalogues(made.root)

    # The champion knows no tremor.
    catalogue.loc[[1, 2], "label"], catalogue.loc[[3, 4], "label"] = "tremor", ""
    assert revised(catalogue) == 30
    expected = catalogue.set_index("id")["label"].drop(["e3", "e4"])
    results = made.root / "data/classified" / name
    counts = pd.read_csv(results / "counts.csv").groupby("class").sum()
    assert counts["labelled"].sum() == 31 and not counts["unclassified"].any()
    assert counts.loc["tremor", ["labelled", "low", "high"]].tolist() == [2, 2, 4]
    blocks = catalogue_section(open_dataset(made, name)).blocks
    (totals,) = (block.rows for block in blocks if getattr(block, "name", "") == "class_counts")
    assert totals.set_index("Class")["Labelled"].to_dict() == counts["labelled"].to_dict()
    first = read_events(results / "events.xml")[0]
    assert [c.text for c in first.comments][-2:] == ["label=LP", "labelled_by=people"]
    assert len((results / "swarm_tags.csv").read_text().splitlines()) == 31
    recorded = pd.read_csv(made.root / "results/catalogue_events.csv").set_index("event")
    by_people = recorded.query("labelled_by == 'people'")["label"]
    assert by_people.to_dict() == expected.drop("unrecorded").to_dict()
    # New ids, an event that goes back to being a detection, and an origin that moves by 4 s.
    catalogue.loc[7, "time"] -= pd.Timedelta(4, "s")
    assert revised(catalogue.assign(id="av" + catalogue["id"]).drop(5)) == 0


def test_a_rated_event_is_found_by_its_time_after_its_id_has_gone():
    events = pd.DataFrame({"event": [*"ab"], "time": pd.to_datetime([5, 60], unit="s", utc=True)})
    given = pd.DataFrame({"name": ["old", "a", "A"], "time_s": [60.5, 900, np.nan]})
    assert among_events(given, events).fillna("").tolist() == ["b", "", "a"]


def test_a_listed_time_finds_a_detection_whose_first_pick_is_noise():
    found = listed([0], latitude=np.nan, label="", automatic_picks=True)
    found["time"] = found["time"].dt.tz_localize("UTC")
    found["p_picks"] = f"A={(found['time'][0] - pd.Timedelta(8, 's')).isoformat()}"
    assert with_labelled_times(found, [listed([0], label="LP")])["label"].tolist() == ["LP"]


def test_peoples_labels_overrule_the_models_and_cover_a_family_unless_they_differ():
    events = pd.DataFrame({"event": [*"abcdefgh"], "family": [*"FFGGG", "", "", ""]})
    events["label"] = [*["VT"] * 7, ""]
    given = pd.Series({"a": "HYB", "c": "LP", "d": "HYB", "f": "LP", "gone": "LP"})
    found = with_peoples_labels(events, given)
    assert found["label"].tolist() == ["HYB", "HYB", "LP", "HYB", "VT", "LP", "VT", ""]
    assert " ".join(found["labelled_by"]) == "people family people people model people model "
    assert with_peoples_labels(events, given[:0])["label"].equals(events["label"])


def test_a_swarm_in_the_catalogue_after_the_waveforms_leads_the_report(archive, tmp_path):
    hours = [*range(0, 96, 4), *np.arange(96.5, 120, 0.1)]
    times = [(START + 3600 * hour).datetime for hour in hours]
    catalogue = pd.DataFrame({"time": times, "latitude": 10, "longitude": 20, "magnitude": 1})
    stages = "batches", "split", "classify"
    dataset = run(tmp_path, *stages, waveforms=archive, catalogue=catalogue, centre=CENTRE)
    first = catalogue_section(dataset).answers[0]
    assert first.subject == "Catalogue" and "The rate has risen" in first.text


def test_a_catalogue_alone_gives_its_map_and_b_value(tmp_path):
    times = pd.date_range("2024", periods=200, freq="h")
    magnitudes = [0.1 * (at % 2) + 0.1 * (at % 7) * (at % 3) for at in range(200)]
    place = {"latitude": 10, "longitude": 20, "depth_km": 2}
    catalogue = pd.DataFrame({"time": times, **place, "magnitude": magnitudes})
    dataset = run(tmp_path, "batches", "split", "classify", catalogue=catalogue, centre=CENTRE)
    plots = {getattr(block, "name", "") for block in catalogue_section(dataset).blocks}
    assert plots >= {"map", "event_counts", "gutenberg_richter"}
    assert len(pd.read_csv(next(tmp_path.glob("data/classified/*/events.csv")))) == 200


def test_stations_of_another_volcano_are_left_out(archive, tmp_path):
    stations = pd.DataFrame({"station": ["S00", "S01", "S02"], "latitude": [10, 10, 12]})
    dataset = run(
        tmp_path, waveforms=archive, stations=stations.assign(longitude=20), centre=CENTRE
    )
    assert set(catalogue_activity(dataset).spans["channel"]) == {"XX.S00..HHZ", "XX.S01..HHZ"}


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"catalogue": listed([1])}, "needs --centre"),
        ({"centre": CENTRE}, "go with --catalogue or --waveforms"),
        ({"waveforms": "http://127.0.0.1:1"}, "give --stations, or --centre"),
    ],
)
def test_init_says_what_is_missing(tmp_path, inputs, message):
    with pytest.raises(InputError, match=message):
        project.init(tmp_path, **inputs)


def test_a_service_is_followed_through_late_data(tmp_path, monkeypatch):
    begins = UTCDateTime(time.time() // 60 * 60 - 9000)
    events = [(time_s, 2000, {}) for time_s in (300, 900, 1500)]
    (whole,) = stream(network(1800, 1, events, rate_hz=50), 50, begins)
    whole.stats.network, whole.stats.station = "NZ", "NEAR"
    inventory = Inventory([Network("NZ", [station("NZ.NEAR..HHZ", 0.01)])])
    service = Service(inventory=inventory, traces=[whole])
    everything = service.records
    service.records = [
        one for one in everything if not 600 < one[0].stats.starttime - begins < 1200
    ]

    def found():
        (page,) = arrivals.update_briefings(tmp_path)
        return len(pd.read_csv(page.with_name("events.csv")))

    with serving(service) as url:
        project.init(tmp_path, waveforms=url, centre=SUMMIT)
        assert found() == 2
        service.records, service.served_lines = everything, []
        # Only the last hour is asked for again so soon.
        assert found() == 2 and len(service.served_lines) == 1
        monkeypatch.setattr(continuous, "_GAPS_EVERY_S", 0)
        assert found() == 3
    kept = sum(file.stat().st_size for file in tmp_path.glob("data/downloads/**/NZ.NEAR*"))
    assert kept == 512 * len(everything)
