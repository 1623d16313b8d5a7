import pytest
from obspy import UTCDateTime
from obspy.core import event as qml

from tests.seismic.signals import START
from volclass.core.errors import InputError
from volclass.seismic.catalogues.reading import read_catalogue


def quake(name, lag_s=0, status=None, **fields):
    origin = qml.Origin(time=START + lag_s, latitude=-20, longitude=-150, evaluation_status=status)
    return qml.Event(resource_id=f"smi:obs/{name}", origins=[origin], **fields)


def read(tmp_path, *events, **columns):
    qml.Catalog(list(events)).write(tmp_path / "events.xml", "QUAKEML")
    return read_catalogue(tmp_path / "events.xml", columns)


def test_withdrawn_events_are_dropped_and_counted(tmp_path, capsys):
    relocated, overruled = quake("relocated", status="rejected"), quake("overruled")
    relocated.origins += quake("", 2).origins
    overruled.origins += quake("", status="rejected").origins
    overruled.preferred_origin_id = overruled.origins[1].resource_id
    events = read(
        tmp_path,
        quake("kept", event_type="explosion"),
        qml.Event(resource_id="smi:obs/empty", event_type="not existing"),
        quake("rejected", status="rejected"),
        relocated,
        overruled,
    )
    assert events[["event", "type"]].to_numpy().tolist() == [
        ["kept", "explosion"],
        ["relocated", ""],
    ]
    assert UTCDateTime(events["time"].iloc[1].isoformat()) == START + 2
    assert "Dropped 3 that the agency withdrew: 2 rejected, 1 not" in capsys.readouterr().err


@pytest.mark.parametrize("scale", [1e-5, 1, 400])
def test_a_pick_with_next_to_no_weight_is_no_onset(tmp_path, scale):
    event = quake("a")
    picked = [
        ("USED", 1, 0.25 * scale),
        ("LATE", 6, 0),
        ("OUTLIER", 6, 0.0001 * scale),
        ("PLAIN", 1, None),
        ("TWICE", 1, 0),
        ("TWICE", 2, scale),
    ]
    for station, lag_s, weight in picked:
        pick = qml.Pick(time=START + lag_s, waveform_id=qml.WaveformStreamID("XX", station))
        event.picks.append(pick)
        arrival = qml.Arrival(pick_id=pick.resource_id, phase="P", time_weight=weight)
        event.origins[0].arrivals.append(arrival)
    picks = dict(pick.split("=") for pick in read(tmp_path, event)["p_picks"][1].split(";"))
    lags_s = {station: UTCDateTime(time) - START for station, time in picks.items()}
    assert lags_s == {"USED": 1, "PLAIN": 1, "TWICE": 2}


def test_the_label_is_the_field_that_is_named(tmp_path):
    event = quake("a", event_type="earthquake", comments=[qml.Comment(text="Clase: LP")])
    event.extra = {"volcanoClass": {"value": "VT", "namespace": "urn:obs"}}
    fields = {"type": "earthquake", "EventType": "earthquake", "clase": "LP", "volcanoClass": "VT"}
    for field, label in fields.items():
        assert list(read(tmp_path, event, quake("b"), label=field)["label"]) == [label, ""]
    with pytest.raises(InputError, match=r"no event in it has a field 'analyst'.*volcanoclass"):
        read(tmp_path, event, label="analyst")


def test_ids_that_differ_before_the_last_slash_stay_apart_and_keep_their_names(tmp_path):
    first, other = quake("2023/001"), quake("2023/002", 5)
    assert list(read(tmp_path, other, first)["event"]) == ["002", "001"]
    ids = read(tmp_path, quake("2024/001", 10), other, first, first.copy())["event"]
    assert list(ids) == ["smi:obs/2024/001", "002", "001", "001"]
