import numpy as np
import obspy
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from obspy.core import event as qml
from obspy.geodetics import locations2degrees

from volclass.core.errors import InputError
from volclass.seismic.catalogue_windows import measured_epochs
from volclass.seismic.catalogues.reading import check_catalogue, read_catalogue, without_repeats
from volclass.seismic.inventory import Inventory
from volclass.seismic.recordings import Header
from volclass.seismic.seismicity import distance_km, subset_events
from volclass.seismic.settings import SubsetSettings
from volclass.seismic.stations import read_stations

TIME = pd.Timestamp("2024-03-20 14:05:09.5", tz="UTC")


def read(tmp_path, text, **columns):
    (path := tmp_path / "events.csv").write_text(text)
    events = without_repeats(read_catalogue(path, columns))
    check_catalogue(events, path)
    return events


@pytest.mark.parametrize(
    "text",
    [
        "#EventID | Time | Latitude | Longitude | Depth/km | MagType | Magnitude\n"
        "007|2024-03-20T14:05:09.5|-39.3|175.5|4.5|Ml|1.2",
        "publicid,origintime,modificationtime,longitude,latitude,magnitude,depth\n"
        "007,2024-03-20T14:05:09.500Z,2025-01-01T00:00:00Z,175.5,-39.3,1.2,4.5",
        "time,latitude,longitude,depth,mag,id,type\n2024-03-21T03:05:09.5+13:00,-39.3,175.5,4.5,1.2,007,x",
        "ID;Date;Time;Lat;Long;Depth (m);ML\n007;20/03/2024;14:05:09,5;-39,3;175,5;4500;1,2",
        "id,year,month,day,hour,min,sec,lat,lon,dep,mag\n007,2024,3,20,14,5,9.5,-39.3,175.5,4.5,1.2",
        *(
            f"id,{headings},lat,lon,dep,mag\n007,{cells},-39.3,175.5,4.5,1.2"
            for headings, cells in [
                ("date,hour,minute,second", "2024-03-20,14,5,9.5"),
                ("Date,Time (UT)", "2024-03-20,14:05:09.5"),
                ("Fecha,Hora", "20/03/2024,14:05:09.5"),
                ("time,time_utc", "2024-03-21 03:05:09.5,2024-03-20 14:05:09.5"),
                ("time", "2024-03-20 06:05:09.5 UTC-8"),
                ("time", "2024-03-21 03:05:09.5 GMT+13"),
                ("time", "2024-03-20 19:35:09.5 (UTC+05:30)"),
                ("time", "20240320140509.5"),
            ]
        ),
    ],
)
def test_every_spelling_gives_the_same_event(tmp_path, text):
    row = read(tmp_path, text).iloc[0].to_list()
    assert row[:-1] == ["007", TIME, -39.3, 175.5, 4.5, 1.2, "", ""]


def test_a_column_map_settles_the_rest_and_alone_gives_labels(tmp_path):
    text = "Fecha,time,ML,Md,type\n2024-03-20 14:05:09.5,late,1,2,LP"
    events = read(tmp_path, text, time="Fecha", magnitude="Md", label="type")
    assert events.loc[2, ["time", "magnitude", "label"]].to_list() == [TIME, 2, "LP"]
    with pytest.raises(InputError, match="no column for Clase"):
        read(tmp_path, text, time="Fecha", label="Clase")


@pytest.mark.parametrize("heading", ["trigger time\n", ""])
def test_trigger_times_need_no_ids_or_places(tmp_path, heading):
    events = read(tmp_path, heading + "2024-03-20 14:05:09.5\n2024-03-20 15:00:00\n")
    kept = subset_events(events, SubsetSettings(centre=(0, 0)))
    assert list(kept["event"]) == ["20240320T140509.500", "20240320T150000.000"]


def test_placeholders_are_not_magnitudes(tmp_path):
    rows = [f"2024-01-0{day},{mag}" for day, mag in enumerate([-9, -99.9, 99, "", -0.9], start=1)]
    magnitudes = read(tmp_path, "\n".join(["time,mag", *rows]))["magnitude"]
    np.testing.assert_array_equal(magnitudes, [np.nan] * 4 + [-0.9])


def test_the_date_line_is_no_obstacle(tmp_path):
    rows = [f"{lon},2024-01-01,-16.8,{lon}" for lon in (179.98, -179.98, 180.03, 179.8)]
    events = read(tmp_path, "\n".join(["id,time,lat,lon", *rows]))
    kept = subset_events(events, SubsetSettings(centre=(-16.8, 180)))
    assert set(kept["event"]) == {"179.98", "-179.98", "180.03"}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b,2024-01-01,175,-39,1", "row 3: latitude is 175.0, outside -90 to 90"),
        ("b,2024-01-01,-39,175,4500", "row 3: depth_km is 4500.0"),
        ("b,2024-01-01,-39,,1", "row 3: longitude is empty"),
        ("a,2024-01-02,-39,175,1", "row 3: event is a, which an earlier row uses for another time"),
        ("b,,-39,175,1", "row 3: time is empty"),
        ("b,soon,-39,175,1", "row 3: time is 'soon'"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, f"id,time,lat,lon,depth\na,2024-01-01,-39,175,1\n{row}")


def test_a_repeated_or_revised_event_keeps_its_last_row(tmp_path):
    rows = "a,2024-01-01 00:00:01,1\n" * 2 + "a,2024-01-01 00:00:02,1.5"
    assert list(read(tmp_path, f"id,time,mag\n{rows}")["magnitude"]) == [1.5]


def test_quakeml_gives_the_preferred_origin_and_its_p_picks(tmp_path):
    time = obspy.UTCDateTime(TIME.isoformat())
    picks = [
        qml.Pick(time=time + lag, phase_hint=phase, waveform_id=qml.WaveformStreamID("XX", "AAA"))
        for lag, phase in [(2, "S"), (1, "P")]
    ]
    first = qml.Origin(time=time - 9, latitude=0, longitude=0)
    best = qml.Origin(time=time, latitude=-39.3, longitude=175.5, depth=-400)
    event = qml.Event(resource_id="smi:nz.org/007", origins=[first, best], picks=picks)
    event.preferred_origin_id = best.resource_id
    qml.Catalog([event]).write(tmp_path / "events.xml", "QUAKEML")
    (row,) = read_catalogue(tmp_path / "events.xml").fillna(-1).itertuples(index=False)
    assert row[:-2] == ("007", TIME, -39.3, 175.5, -0.4, -1, "", "AAA=2024-03-20T14:05:10.500000Z")


@pytest.mark.parametrize(
    "text", ["<html></html>", "<quakeml><event>", '<!DOCTYPE q [<!ENTITY a "b">]><quakeml/>']
)
def test_other_xml_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="XML"):
        read(tmp_path, text)


@given(*[st.floats(-89, 89), st.floats(-180, 180)] * 2)
def test_distances_match_obspy(north, east, to_north, to_east):
    degrees = locations2degrees(north, east, to_north, to_east)
    assert distance_km(north, east, to_north, to_east) == pytest.approx(
        degrees * 111.19493, abs=0.01
    )


def test_real_catalogues(real_data):
    folder = real_data / "seismic/catalogues"
    ruapehu = SubsetSettings(centre=(-39.28, 175.56))
    years = [read_catalogue(path) for path in sorted(folder.glob("mlnz20*"))]
    assert [len(subset_events(events, ruapehu)) for events in years] == [111, 88, 71]
    assert without_repeats(years[0])["event"].is_unique
    for name in ("geonet_quakesearch_taupo.csv", "usgs_comcat.csv"):
        events = read_catalogue(folder / name)
        check_catalogue(events, folder / name)
        assert len(events) == len(pd.read_csv(folder / name))
        assert events["magnitude"].min() > -3
    quakeml = folder / "quakeml_mt_hood.xml"
    depths_km = [event.preferred_origin().depth / 1000 for event in obspy.read_events(quakeml)]
    assert list(read_catalogue(quakeml)["depth_km"]) == pytest.approx(depths_km)
    text = folder / "fdsn_text_iris_mt_hood.txt"
    magnitudes = [event.magnitudes[0].mag for event in obspy.read_events(text, "EVENTTXT")]
    assert list(read_catalogue(text)["magnitude"]) == magnitudes


def test_a_date_is_not_taken_for_midnight(tmp_path):
    with pytest.raises(InputError, match="Date has dates but no time of day"):
        read(tmp_path, "Date,Uhrzeit\n2024-03-20,14:05:09\n2024-03-20,15:00:00")


def test_sixty_seconds_are_the_next_minute(tmp_path):
    events = read(tmp_path, "id,time\na,2024-03-20 14:59:60.00")
    assert events["time"].tolist() == [pd.Timestamp("2024-03-20 15:00", tz="UTC")]


@pytest.mark.parametrize("row", ["AV,REF,0,EHZ", "av,ref,00,ehz", ",AV.REF,,EH?", "AV,REF,00,*Z"])
def test_a_station_as_people_type_it_finds_its_channel(tmp_path, row):
    (path := tmp_path / "stations.csv").write_text(f"net,sta,loc,cha,lat,lon\n{row},60,-152")
    channels = dict.fromkeys(["AV.REF.00.EHZ", "AV.RSO.00.EHZ"], Header())
    epochs, _ = measured_epochs(Inventory(read_stations(path)), channels)
    assert list(epochs["channel"]) == ["AV.REF.00.EHZ"]
