import shutil
from datetime import date

import pandas as pd
import pytest
from obspy import UTCDateTime
from obspy.core.event import Event, Origin
from obspy.core.inventory import Channel, Inventory, Network, Station

from tests.seismic.fdsn_server import Service, serving
from tests.seismic.signals import START, event_trace
from volclass.core.errors import InputError
from volclass.pipeline.items.event_views import event_views
from volclass.pipeline.params.editing import set_params
from volclass.pipeline.params.ruapehu import ruapehu_params
from volclass.pipeline.project import Project
from volclass.pipeline.stages import (
    catalogue,
    check,
    download_events,
    download_stations,
    download_waveforms,
    windows,
)
from volclass.seismic import fdsn
from volclass.seismic.download_store import DownloadStore
from volclass.seismic.fdsn_queries import query_events
from volclass.seismic.settings import SubsetSettings

SUMMIT = (-39.28, 175.56)
THEN = UTCDateTime(2015, 6, 1)
NEAR, FAR = "NZ.NEAR.11.HHZ", "NZ.FAR..EHZ"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(fdsn, "RETRY_WAITS_S", (0, 0, 0))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


def quake(number, time, place=SUMMIT):
    origin = Origin(time=time, latitude=place[0], longitude=place[1], depth=2000)
    return Event(resource_id=f"smi:nz.org.geonet/2015p{number:03}", origins=[origin])


def station(channel, north_deg):
    _, code, location, stream = channel.split(".")
    place = SUMMIT[0] + north_deg, SUMMIT[1], 2000
    return Station(code, *place, [Channel(stream, location, *place, 0, start_date=THEN - 1e8)])


@pytest.fixture
def geonet():
    """Seventy events, of which three were recorded: the second with a gap at the near station."""
    times = [THEN + 3600 * hour for hour in range(70)]
    near = [event_trace(100, 21, 80, channel=NEAR, start=time - 20) for time in times[:3]]
    gappy = near.pop(1)
    near += [gappy.slice(endtime=times[1] + 8), gappy.slice(times[1] + 9)]
    far = [event_trace(100, 21.3, 80, channel=FAR, start=time - 20) for time in times[:2]]
    service = Service(
        [quake(number, time) for number, time in enumerate(times)],
        Inventory([Network("NZ", [station(NEAR, 0.01), station(FAR, 0.03)])]),
        near + far,
        max_events=40,
    )
    with serving(service) as service.url:
        yield service


@pytest.fixture
def project(geonet, make_project):
    """The Ruapehu example, pointed at the loopback service."""
    sections = ruapehu_params()
    for queries in sections["downloads"].values():
        queries["ruapehu"]["service"] = geonet.url
    sections["downloads"]["waveforms"]["ruapehu"]["windows_per_request"] = 100
    sections["catalogues"]["ruapehu"]["nearest"]["count"] = 1
    project = make_project(**sections)
    for stage in (download_events, download_stations, catalogue):
        stage.run(project, "ruapehu")
    return project


def test_the_example_stays_within_the_limits_and_fetches_no_window_twice(geonet, project):
    assert 413 in geonet.statuses
    download_waveforms.run(project, "ruapehu")
    windows.run(project, "ruapehu")
    attempts = pd.read_parquet(project.set_dir("ruapehu", "windows") / "attempts.parquet")
    usable = attempts.loc[attempts["fault"] == "", ["event", "channel"]].to_numpy().tolist()
    assert usable == [["2015p000", NEAR], ["2015p001", FAR], ["2015p002", NEAR]]
    assert "longer" in event_views(project, "ruapehu", ["2015p000"])["2015p000"].pictures
    # Every event at the near station, and at the far one those that the near one lacked.
    assert len(set(geonet.served_lines)) == len(geonet.served_lines) == 70 + 68

    # A forced rerun first deletes every output.
    listing = (project.set_dir("ruapehu", "fdsn") / "waveforms.csv").read_bytes()
    shutil.rmtree(project.root / "data/sets")
    for stage in (download_events, download_stations, catalogue, download_waveforms):
        stage.run(project, "ruapehu")
    assert len(geonet.served_lines) == 70 + 68
    assert (project.set_dir("ruapehu", "fdsn") / "waveforms.csv").read_bytes() == listing


def test_passing_faults_are_retried_and_a_bad_reply_is_never_kept(geonet, project):
    store = project.root / "data/downloads"
    for faults, message in [([503] * 4, "keeps failing"), ([403], "403"), (["page"], "The reply")]:
        geonet.faults = faults
        with pytest.raises(InputError, match=message):
            download_waveforms.run(project, "ruapehu")
        assert not store.exists()
    geonet.faults = [503, None, 429, "cut"]
    download_waveforms.run(project, "ruapehu")
    windows.run(project, "ruapehu")
    left_out = pd.read_csv(project.set_dir("ruapehu", "windows") / "left_out.csv")
    assert list(left_out["reason"]) == ["no data"] * 67


def test_recent_windows_without_data_are_asked_for_again(tmp_path):
    now_s = UTCDateTime().timestamp
    old, recent = (NEAR, START.timestamp, START.timestamp + 60), (NEAR, now_s - 160, now_s - 100)
    DownloadStore(tmp_path).add([old, recent], None)
    assert DownloadStore(tmp_path).was_asked(*old)
    assert not DownloadStore(tmp_path).was_asked(*recent)


def test_a_query_crosses_the_date_line():
    events = [quake(n, THEN, (-16.8, east)) for n, east in enumerate([179.95, -179.95, -179.5])]
    with serving(Service(events)) as url:
        subset = SubsetSettings(centre=(-16.8, 179.99))
        found = query_events(url, date(2015, 1, 1), date(2016, 1, 1), subset)
    assert list(found["event"]) == ["2015p000", "2015p001"]


def test_a_query_without_an_end_is_stale_at_every_run_and_reaches_today(geonet, project):
    def clock():
        check.run(Project(project.root))
        return (project.state_dir / "code/download_clock").read_text()

    assert clock() == clock()
    query = {"service": geonet.url, "start": (UTCDateTime() - 86400).date}
    set_params(project.root, {("downloads", "events", "ruapehu"): query})
    assert clock() != clock()
    geonet.events.append(quake(999, UTCDateTime()))
    download_events.run(Project(project.root), "ruapehu")
    assert list(pd.read_csv(project.set_dir("ruapehu", "fdsn") / "events.csv")["event"]) == [
        "2015p999"
    ]
