import re
from xml.etree import ElementTree

import numpy as np
import obspy
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from obspy.io.quakeml.core import _validate

from tests.seismic.catalogues.observatory import LABELS, analysed, write
from volclass.core.output import iso_times
from volclass.seismic.catalogues.reading import read_catalogue
from volclass.seismic.catalogues.swarm import write_tags
from volclass.seismic.catalogues.writing import write_quakeml
from volclass.seismic.detection.matching import with_detections

RESULT = ["label=L&P", "probability:L&P=0.7500", "probability:VT=0.2500", "unfamiliar=false"]


def classify(source, path, count=None, **options):
    events = read_catalogue(source)
    verdict = {"label": "L&P", "L&P": 0.75, "VT": 0.25, "unfamiliar": False}
    classified = pd.DataFrame({"event": events["event"][:count], **verdict})
    write_quakeml(events, classified, path, source=source, **options)
    return obspy.read_events(path)


def test_the_users_events_go_out_whole_and_a_second_result_replaces_the_first(tmp_path):
    catalog = analysed()
    catalog[0].extra = {"shift": {"value": "night", "namespace": "urn:obs"}}
    catalog[1].comments[0].text = "label=VT"
    source = write(catalog, tmp_path / "in.xml", "QUAKEML")
    classify(source, once := tmp_path / "once.xml")
    found = classify(once, twice := tmp_path / "twice.xml")
    assert _validate(str(twice)) and list(read_catalogue(twice)["label"]) == LABELS
    assert found[0].extra.shift.value == "night"
    for event, own in zip(found, obspy.read_events(source), strict=True):
        assert [comment.text for comment in event.comments[1:]] == RESULT
        del event.comments[1:]
        assert event == own


def test_an_event_that_could_not_be_classified_goes_out_as_it_came(tmp_path):
    source = write(analysed(), tmp_path / "in.xml", "QUAKEML")
    assert classify(source, tmp_path / "out.xml", 1)[1:] == obspy.read_events(source)[1:]
    detections = read_catalogue(source).assign(public_id="")
    write_quakeml(detections, pd.DataFrame({"event": []}), path := tmp_path / "none.xml")
    assert not obspy.read_events(path)


@pytest.mark.parametrize("form", ["NORDIC", "SCML"])
def test_other_formats_go_out_as_obspy_reads_them_and_the_same_each_time(tmp_path, form):
    source = write(analysed(), tmp_path / "events", form)
    found = classify(source, first := tmp_path / "first.xml")
    for event, own in zip(found, obspy.read_events(source, form), strict=True):
        assert [comment.text for comment in event.comments] == [own.comments[0].text, *RESULT]
        assert (event.event_type, event.picks[0].time) == (own.event_type, own.picks[0].time)
        assert event.origins[0].arrivals[0].pick_id == event.picks[0].resource_id
        assert form == "NORDIC" or event.resource_id == own.resource_id
    classify(source, second := tmp_path / "second.xml")
    assert first.read_bytes() == second.read_bytes()


def test_a_table_goes_out_with_its_types_classes_and_picks(tmp_path):
    (source := tmp_path / "events.csv").write_text(
        "id,time,lat,lon,depth,mag,etype,class,p_picks\n"
        "007,2024-01-01T00:00:01.5,-39.3,175.5,4.5,1.2,Explosion,VT,AAA=2024-01-01T00:00:02\n"
        "a <b> 100%,2024-01-02,,,,,b,,\nleft out,2024-01-03,,,,,,,"
    )
    located, unlocated = classify(source, path := tmp_path / "events.xml", 2, synthetic=True)
    assert _validate(str(path))
    assert (located.preferred_origin().depth, located.preferred_magnitude().mag) == (4500, 1.2)
    assert located.event_type == "explosion"
    notes = [comment.text for comment in unlocated.comments]
    assert notes == ["type=b", *RESULT, "synthetic_model=true"]
    kept = ["event", "time", "label"]
    assert read_catalogue(path)[kept].to_numpy().tolist() == (
        read_catalogue(source)[kept][:2].to_numpy().tolist()
    )
    assert read_catalogue(path)["p_picks"].iloc[0] == "AAA=2024-01-01T00:00:02.000000Z"


def test_the_detectors_picks_are_marked_as_automatic_and_move_no_time(tmp_path):
    (source := tmp_path / "events.csv").write_text(
        "id,time,lat,lon,p_picks\n"
        "smi:a.b/c#d#e,2024-01-01T00:00:10,,,AAA=2024-01-01T00:00:11\nb,2024-01-01T00:01:10,,,"
    )
    times = pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta([11, 69, 130], "s")
    picks = "AAA=" + iso_times(pd.Series(times))
    detected = pd.DataFrame({"event": [*"xyz"], "time": times, "p_picks": picks})
    listed = read_catalogue(source).assign(distance_km=np.nan)
    events = with_detections(listed, detected.assign(clipped=False, found_by="trigger"))
    results = events[["event"]].assign(label="VT", unfamiliar=False)
    write_quakeml(events, results, path := tmp_path / "out.xml", networks={"AAA": "XX"})
    found = obspy.read_events(path)
    assert _validate(str(path)) and found[0].picks[1].waveform_id.network_code == "XX"
    modes = [[pick.evaluation_mode for pick in event.picks] for event in found]
    assert modes == [[None, None], [None, "automatic"], ["automatic", "automatic"]]
    assert read_catalogue(path)["time"].tolist() == [*listed["time"], times[2]]


@given(
    st.lists(st.text(st.characters(exclude_categories=["Cs"]), min_size=1), min_size=4, max_size=4)
)
@example(["smi:a.b/c&d'e", "]]></text>", "<!--", "\"'/>"])
def test_any_text_in_a_table_stays_text(tmp_path_factory, texts):
    name, kind, label, station = texts
    station = re.sub("[=;]", "", station)
    row = {"event": name, "type": f"own {kind}", "label": label, "p_picks": f"{station}=2024-01-01"}
    events = pd.DataFrame([row]).assign(time=pd.Timestamp("2024-01-01", tz="UTC"))
    result = pd.DataFrame([{"event": name, "label": label, "unfamiliar": False}])
    write_quakeml(events, result, path := tmp_path_factory.getbasetemp() / "text.xml")
    (event,) = ElementTree.parse(path).findall(".//{*}event")

    def in_xml(text):
        return "".join(c for c in text if c in "\t\n\r" or (c >= " " and c not in "\ufffe\uffff"))

    notes = [f"type=own {kind}", f"class={label}", f"label={label}", "unfamiliar=false"]
    assert [one.text for one in event.findall("{*}comment/{*}text")] == list(map(in_xml, notes))
    assert event.findall(".//{*}waveformID")[1].get("stationCode") == in_xml(station)


def test_tags_are_written_as_swarm_writes_them(tmp_path):
    times = pd.to_datetime(pd.Series(["2024-01-01 10:05:00.7", "2024-01-01 10:00:00.2"]), utc=True)
    labels = pd.Series(["=LP, deep", "VT"])
    write_tags(times, ["XX.AAA..HHZ", "XX.BBB.01.EHZ"], labels, path := tmp_path / "tags.csv")
    assert path.read_text() == (
        "2024-01-01 10:00:00,BBB EHZ XX 01,VT\n2024-01-01 10:05:00,AAA HHZ XX --,LP deep\n"
    )
