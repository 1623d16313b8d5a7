import time

import numpy as np
import pandas as pd
import pytest
from obspy import UTCDateTime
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
from volclass.pipeline.stages import run_stage
from volclass.report.event_sections import catalogue_section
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


def test_with_a_catalogue_each_event_appears_once(archive, tmp_path):
    catalogue = listed([3, 4, 9], id=[*"abc"], latitude=10, longitude=20, depth_km=2, magnitude=1)
    catalogue.loc[3] = [(START - 86400).datetime, "before", 10, 20, 2, 1]
    catalogue["label"] = ["", "", "VT", "LP"]
    dataset = run(tmp_path, waveforms=archive, catalogue=catalogue, centre=CENTRE)
    # An event keeps its analyst's class even where it has no waveforms.
    assert peoples_labels(dataset).to_dict() == {"before": "LP", "c": "VT"}
    dataset.split.save(
        targets=pd.DataFrame({"VT": [0.5, 0.4], "LP": [0.5, 0.6]}, [*"ab"]).rename_axis("item")
    )
    assert peoples_labels(dataset).to_dict() == {"b": "LP", "before": "LP", "c": "VT"}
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
