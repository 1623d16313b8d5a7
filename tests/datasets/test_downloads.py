import json
import shutil
from collections import Counter
from datetime import date

import pandas as pd
import pytest
from obspy import UTCDateTime
from obspy.core.event import Arrival, Pick, WaveformStreamID
from obspy.core.inventory import Inventory, Network

from tests.seismic.fdsn_server import (
    ERROR_TEXT,
    FAR,
    NEAR,
    SUMMIT,
    THEN,
    Service,
    quake,
    serving,
    station,
)
from tests.seismic.signals import START, encoded, event_trace
from volclass.core.errors import InputError
from volclass.datasets import open_dataset
from volclass.datasets.downloads import waveform_download_state
from volclass.pipeline.editing import set_params
from volclass.pipeline.folder import Project
from volclass.pipeline.input_params import WaveformQuery
from volclass.pipeline.records import CutWindows, Downloads
from volclass.pipeline.stages import run_stage
from volclass.project.presets import ruapehu_params
from volclass.seismic.recordings import read_spans
from volclass.seismic.services import fdsn
from volclass.seismic.services.dataselect import DownloadStore
from volclass.seismic.services.queries import query_events
from volclass.seismic.settings import SubsetSettings


@pytest.fixture(autouse=True)
def impatient(monkeypatch, tmp_path):
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setattr(fdsn, "RETRY_WAITS_S", (0, 0, 0))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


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
    for stage in ("download_events", "download_stations", "catalogue"):
        run_stage(project, stage, "ruapehu")
    return project


def test_the_example_stays_within_the_limits_and_fetches_no_whole_window_twice(geonet, project):
    assert 413 in geonet.statuses
    run_stage(project, "download_waveforms", "ruapehu")
    run_stage(project, "windows", "ruapehu")
    attempts = CutWindows.of(project, "ruapehu").attempts
    usable = attempts.loc[attempts["fault"] == "", ["event", "channel"]].to_numpy().tolist()
    assert usable == [["2015p000", NEAR], ["2015p001", FAR], ["2015p002", NEAR]]
    run_stage(project, "features", "ruapehu")
    assert "longer" in open_dataset(project, "ruapehu").views(["2015p000"])["2015p000"].pictures
    # Every event at the near station, and at the far one those that the near one lacked.
    requests = Counter(geonet.served_lines)
    assert len(requests) == 70 + 68
    # What a 200 lacked is asked for once more, and a 204 is final.
    assert set(requests.values()) == {1, 2}
    assert requests[geonet.served_lines[0]] == requests[max(requests)] == 1

    # A forced rerun first deletes every output.
    listing = Downloads.of(project, "ruapehu").path("waveforms").read_bytes()
    shutil.rmtree(project.root / "data/sets")
    for stage in ("download_events", "download_stations", "catalogue", "download_waveforms"):
        run_stage(project, stage, "ruapehu")
    assert Counter(geonet.served_lines) == requests
    assert Downloads.of(project, "ruapehu").path("waveforms").read_bytes() == listing


def test_passing_faults_are_retried_and_a_bad_reply_is_never_kept(geonet, project):
    store = project.root / "data/downloads"
    for faults, message in [([503] * 4, "keeps failing"), ([400], "400"), (["page"] * 4, "Down")]:
        geonet.faults = faults
        with pytest.raises(InputError, match=message):
            run_stage(project, "download_waveforms", "ruapehu")
        assert not store.exists()
    geonet.faults = [503, 429, "cut", None, "page"]
    run_stage(project, "download_waveforms", "ruapehu")
    run_stage(project, "windows", "ruapehu")
    left_out = CutWindows.of(project, "ruapehu").left_out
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
        run_stage(Project(project.root), "check")
        return (project.state_dir / "code/sets/ruapehu/download_events").read_text()

    assert clock() == clock()
    query = {"service": geonet.url, "start": (UTCDateTime() - 86400).date}
    set_params(project.root, {("downloads", "events", "ruapehu"): query})
    assert clock() != clock()
    geonet.events.append(quake(999, UTCDateTime()))
    run_stage(Project(project.root), "download_events", "ruapehu")
    assert list(pd.read_csv(Downloads.of(project, "ruapehu").path("events"))["event"]) == [
        "2015p999"
    ]


ALL_THREE = [["2015p000", NEAR], ["2015p001", FAR], ["2015p002", NEAR]]


def measured(project):
    """Download, and give the channel at which each event can be measured."""
    run_stage(project, "download_waveforms", "ruapehu")
    run_stage(project, "windows", "ruapehu")
    attempts = CutWindows.of(project, "ruapehu").attempts
    return attempts.loc[attempts["fault"] == "", ["event", "channel"]].to_numpy().tolist()


def log_in(tmp_path, password="s3cret", machine="machine 127.0.0.1"):
    (tmp_path / "netrc").write_text(f"{machine} login ana password {password}\n")


def events_from(service):
    with serving(service) as url:
        return query_events(url, date(2015, 1, 1), date(2016, 1, 1), SubsetSettings(centre=SUMMIT))


@pytest.mark.parametrize(
    "fault",
    [
        (2048, ERROR_TEXT),
        (2048, ERROR_TEXT.ljust(512)),
        (2048, b"EOF"),
        (2100, b""),
        (0, ERROR_TEXT),
        (2048, b""),
        (0, b""),
        (2048 - len(ERROR_TEXT), ERROR_TEXT),
    ],
)
def test_a_reply_that_breaks_off_marks_nothing_absent(geonet, project, fault):
    geonet.faults = [None, fault]
    assert measured(project) == ALL_THREE
    assert all(file.stat().st_size % 512 == 0 for file in project.root.glob("data/*/*/*.mseed"))


def test_a_window_is_not_absent_while_each_reply_gets_further(tmp_path):
    asked = [(NEAR, START.timestamp + 99 * n, START.timestamp + 99 * n + 40) for n in range(3)]
    store, reply = DownloadStore(tmp_path / "store"), tmp_path / "reply"
    for first in range(2):
        reply.write_bytes(encoded(event_trace(channel=NEAR, start=START + 99 * first)))
        store.add(asked[first:], reply)
    assert [store.was_asked(*span) for span in asked] == [True, True, False]
    reply.write_bytes(b"")
    store.add(asked[2:], reply)
    assert DownloadStore(tmp_path / "store").was_asked(*asked[2])


def test_a_window_that_always_fails_holds_up_no_other_and_is_asked_again(geonet, project, capsys):
    geonet.is_damaged = lambda channel, start: channel == NEAR and abs(start - THEN - 7200) < 99
    states = [waveform_download_state(project, "ruapehu")]
    for _ in range(2):
        assert measured(project) == ALL_THREE[:2]
        assert f"failed on some windows: 1 of {NEAR}" in capsys.readouterr().err
        states.append(waveform_download_state(project, "ruapehu"))
    geonet.is_damaged = lambda channel, start: False
    assert measured(project) == ALL_THREE
    assert len(set(states)) == 3 and waveform_download_state(project, "ruapehu") == states[-1]


def test_a_store_from_0_2_opens_whole_and_what_it_called_absent_is_asked_again(geonet, project):
    """That version kept the error's text in the file, and settled every window of the request."""
    folder = project.root / "data/downloads" / geonet.url[7:].replace(":", "_")
    folder.mkdir(parents=True)
    first = encoded(event_trace(100, 41, 140, channel=NEAR, start=THEN - 40))
    (file := folder / f"{'a' * 20}.mseed").write_bytes(first + ERROR_TEXT)
    asked = [(NEAR, t - 30, t + 90) for t in (THEN.timestamp + 3600 * hour for hour in range(70))]
    file.with_suffix(".json").write_text(json.dumps({"settled": asked, "held": read_spans(file)}))
    assert measured(project) == ALL_THREE
    assert not [line for line in geonet.served_lines if "2015-05-31" in line]
    served = len(geonet.served_lines)
    run_stage(project, "download_waveforms", "ruapehu")
    assert len(geonet.served_lines) == served


@pytest.mark.parametrize("refuses", [True, False])
def test_restricted_data_is_skipped_and_comes_with_a_login(
    geonet, project, tmp_path, capsys, refuses
):
    geonet.is_restricted, geonet.refuses = lambda channel, start: channel == NEAR, refuses
    geonet.login = "ana", "s3cret"
    assert measured(project) == [["2015p000", FAR], ["2015p001", FAR]]
    assert (f"restricted windows: 70 of {NEAR}" in capsys.readouterr().err) == refuses
    assert geonet.statuses.count(403) < 10
    anonymous = waveform_download_state(project, "ruapehu")
    log_in(tmp_path)
    assert waveform_download_state(project, "ruapehu") != anonymous
    assert measured(project) == ALL_THREE
    assert {header.split()[0] for header in geonet.authorizations} == {"Digest"}
    files = [file for file in project.root.rglob("*") if file.is_file()]
    assert not any(b"s3cret" in file.read_bytes() for file in files)
    assert "s3cret" not in capsys.readouterr().err + waveform_download_state(project, "ruapehu")


def test_an_embargo_closes_only_its_own_period(geonet, project):
    geonet.is_restricted = lambda channel, start: start > THEN + 5000
    assert measured(project) == ALL_THREE[:2]


def test_two_embargoes_leave_the_time_between_them_open(geonet, project):
    geonet.is_restricted = lambda channel, start: not THEN < start < THEN + 30 * 3600
    assert measured(project) == ALL_THREE[1:]


def test_a_wrong_password_is_named_and_not_shown(geonet, project, tmp_path):
    geonet.login = "ana", "s3cret"
    log_in(tmp_path, "guess")
    with pytest.raises(InputError, match="refused the login") as error:
        run_stage(project, "download_waveforms", "ruapehu")
    assert "guess" not in str(error.value)


def test_a_service_without_logins_is_sent_none(geonet, project, tmp_path):
    log_in(tmp_path, machine="default")
    run_stage(project, "download_events", "ruapehu")
    assert measured(project) == ALL_THREE
    assert geonet.authorizations == []


def test_a_login_is_refused_in_params(project):
    with pytest.raises(InputError, match="netrc") as error:
        service = "http://ana:s3cret@127.0.0.1:1"
        set_params(project.root, {("downloads", "waveforms", "ruapehu", "service"): service})
    assert "s3cret" not in str(error.value)


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_keeps_the_request_and_on_one_host_the_login(geonet, project, tmp_path, status):
    geonet.moved, geonet.login = (status, "/new"), ("ana", "s3cret")
    geonet.is_restricted = lambda channel, start: True
    log_in(tmp_path)
    run_stage(project, "download_stations", "ruapehu")
    assert measured(project) == ALL_THREE


def test_a_login_does_not_follow_a_redirect_to_another_service(geonet, project, tmp_path):
    other = Service()
    other.records, other.login = geonet.records, ("ana", "s3cret")
    log_in(tmp_path)
    with serving(other) as url:
        geonet.moved = 301, url
        with pytest.raises(InputError, match=f"leads on to {url}"):
            run_stage(project, "download_waveforms", "ruapehu")
        assert other.authorizations == []
        (tmp_path / "netrc").unlink()
        assert measured(project) == ALL_THREE


def test_redirects_in_a_circle_end(geonet, project):
    geonet.moved = 302, ""
    with pytest.raises(InputError, match="redirects more than"):
        run_stage(project, "download_waveforms", "ruapehu")


def test_the_last_week_comes_from_its_own_service(geonet, project):
    yesterday = UTCDateTime(int(UTCDateTime().timestamp)) - 86400
    geonet.events.append(quake(999, yesterday))
    recent = Service(traces=[event_trace(100, 61, 200, channel=NEAR, start=yesterday - 60)])
    with serving(recent) as url:
        changes = {"events": ("end", None), "waveforms": ("recent_service", url)}
        set_params(
            project.root, {("downloads", k, "ruapehu", key): v for k, (key, v) in changes.items()}
        )
        project = Project(project.root)
        for stage in ("download_events", "catalogue"):
            run_stage(project, stage, "ruapehu")
        assert measured(project) == [*ALL_THREE, ["2015p999", NEAR]]
    assert len(recent.served_lines) == 1
    assert all(" 2015-" in line for line in geonet.served_lines)


def test_only_geonet_has_a_second_host_by_default():
    hosts = ["https://service.geonet.org.nz/", "http://127.0.0.1:1"]
    assert [WaveformQuery(service=host).last_week for host in hosts] == [
        "https://service-nrt.geonet.org.nz",
        "http://127.0.0.1:1",
    ]


def test_a_poorer_reply_does_not_replace_a_recent_one(tmp_path):
    now = UTCDateTime()
    asked = [(NEAR, now.timestamp - 100, now.timestamp)]
    (reply := tmp_path / "reply").write_bytes(encoded(event_trace(channel=NEAR, start=now - 100)))
    for content in (reply, None):
        DownloadStore(tmp_path / "store").add(asked, content)
    assert len(DownloadStore(tmp_path / "store").spans) == 1


@pytest.mark.parametrize("status", [200, 400, 501])
def test_arrivals_are_asked_for_where_the_service_has_them(status):
    event = quake(1, THEN)
    event.picks = [Pick(time=THEN + 1, waveform_id=WaveformStreamID(seed_string=NEAR))]
    event.origins[0].arrivals = [Arrival(pick_id=event.picks[0].resource_id, phase="P")]
    (service := Service([event])).arrivals_status = status
    assert list(events_from(service)["p_picks"]) == ["NEAR=2015-06-01T00:00:01.000000Z"]


def test_types_that_quakeml_lacks_come_from_the_text_format(capsys):
    events = [quake(number, THEN + number, (-39.28123, 175.56)) for number in range(4)]
    kinds = ["earthquake", "other event", "other event", "not existing"]
    for event, kind in zip(events, kinds, strict=True):
        event.event_type = kind
    service = Service(events)
    service.own_types = {"2015p001": "volcanic long-period", "2015p002": "duplicate"}
    service.faults = [None, None, (300, b"\n" + ERROR_TEXT)]
    found = events_from(service)
    assert list(found["type"]) == ["earthquake", "volcanic long-period"]
    assert set(found["latitude"]) == {-39.28123}
    assert "Dropped 2 that the agency withdrew" in capsys.readouterr().err


def test_quakeml_that_breaks_off_is_asked_for_again():
    service = Service([quake(number, THEN + number) for number in range(9)])
    service.faults = [None, (900, ERROR_TEXT)]
    assert len(events_from(service)) == 9


def test_ids_that_collide_across_replies_stay_apart():
    events = [quake(0, THEN + 86400 * 30 * number) for number in range(3)]
    for event, name in zip(
        events, ["smi:obs/jun/1", "smi:obs/jul/1", "smi:obs/jul/2"], strict=True
    ):
        event.resource_id = name
    assert list(events_from(Service(events, max_events=1))["event"]) == ["1", "smi:obs/jul/1", "2"]
