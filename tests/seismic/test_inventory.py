"""Which channel is measured, and as what, through `volclass.api.seismic.features`."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from obspy.core.inventory.response import ResponseListElement, ResponseListResponseStage

from tests.seismic.sensors import as_motion, response, through, write_stations
from tests.seismic.signals import HYBRID, LP, START, encoded, event_trace, measured
from volclass.api import seismic
from volclass.core.errors import InputError
from volclass.core.output import write_table
from volclass.seismic.stations import read_stations

VELOCITY = event_trace(centre_hz=HYBRID, onset_s=10)
RIGHT = measured(encoded(VELOCITY))


def named(channel, one=VELOCITY, **sac):
    one = one.copy()
    one.stats.channel, one.stats.sac = channel, sac
    return one


@pytest.fixture
def row(tmp_path):
    def row(*traces, format="MSEED", **options):
        (file := tmp_path / "event").write_bytes(encoded(*traces, format=format))
        return seismic.features([file], **options).iloc[0]

    return row


def assert_right(found):
    assert found["frequency_index"] == pytest.approx(RIGHT["frequency_index"], abs=0.01)
    assert found["duration_s"] == pytest.approx(RIGHT["duration_s"], abs=0.2)


@pytest.mark.parametrize("code", ["SBZ", "S Z", "B0Z", "SZ", "U", "UD", "wU", "V", "ELZ", ""])
def test_a_vertical_is_known_by_any_usual_code(row, code):
    assert_right(row(named(code), format="SAC"))


def test_a_station_with_a_dot_keeps_its_name(row):
    (one := named("U")).stats.station = "N.AAAH"
    assert row(one, format="SAC")["station"] == "N.AAAH"


@pytest.mark.parametrize("cmpinc", [0, 180])
def test_sacs_inclination_goes_before_the_code(row, cmpinc):
    assert_right(row(named("HH1", cmpinc=cmpinc), format="SAC"))
    with pytest.raises(InputError, match=r"HHZ \(not vertical by its dip\)"):
        row(named("HHZ", cmpinc=90), format="SAC")


def test_the_dip_chooses_the_channel_and_the_others_are_named(row, tmp_path, capsys):
    dips = {"HH1": -90, "HH2": 0, "HHZ": 0, "HDF": -90}
    stations = write_stations(
        tmp_path / "s.xml", *((f"XX.AAA..{code}", {"dip": dip}) for code, dip in dips.items())
    )
    others = [named(code, event_trace(centre_hz=LP)) for code in ("HDF", "HH2", "HHZ")]
    assert_right(row(*others, named("HH1"), stations=stations))
    said = capsys.readouterr().err
    assert "HH2, XX.AAA..HHZ (not vertical by its dip)" in said and "HDF (not a seis" in said


def test_three_dips_of_zero_are_no_dips(row, tmp_path):
    epochs = ((f"XX.AAA..HH{code}", {"dip": 0}) for code in "ZNE")
    assert_right(row(VELOCITY, stations=write_stations(tmp_path / "s.xml", *epochs)))


@pytest.mark.parametrize("pattern", ["HH3", "aaa.hh3", "XX.*.??3"])
def test_a_channel_can_be_named(row, pattern):
    assert_right(row(event_trace(centre_hz=LP), named("HH3"), channels=[pattern]))
    with pytest.raises(InputError, match=r"HHZ \(not "):
        row(VELOCITY, channels=[pattern])


@pytest.mark.parametrize(("idep", "derivatives"), [(6, -1), (7, 0), (8, 1), (5, 0), (50, 0)])
def test_sacs_units_are_honoured(row, idep, derivatives):
    assert_right(row(named("HHZ", as_motion(VELOCITY, derivatives), idep=idep), format="SAC"))


@pytest.mark.parametrize(
    ("code", "units", "derivatives"),
    [("HHZ", "M", -1), ("HHZ", "nm/s", 0), ("HHZ", "M/S**2", 1), ("HNZ", "m/s/s", 1)],
)
def test_an_inventorys_units_are_honoured(row, tmp_path, code, units, derivatives):
    stations = write_stations(
        tmp_path / "s.xml", (f"XX.AAA..{code}", {"response": response(units)})
    )
    assert_right(row(named(code, as_motion(VELOCITY, derivatives)), stations=stations))


def test_an_accelerometer_is_the_last_resort_and_is_integrated_when_named(row, tmp_path):
    strong = named("HNZ", as_motion(VELOCITY, 1))
    assert_right(row(strong, channels=["HNZ"]))
    stations = write_stations(tmp_path / "s.xml", (strong.id, {"response": response("M/S**2")}))
    (weak := named("SHZ", event_trace(50, centre_hz=LP)))
    assert row(strong, weak, stations=stations)["frequency_index"] == row(weak)["frequency_index"]
    weak.data = weak.data.clip(-4000, 4000)
    assert_right(row(strong, weak, stations=stations))


@pytest.mark.parametrize(
    "sensor",
    [
        response("M/S", 4.5),
        response("M/S", 4.5, hertz=True),
        response("M", 4.5, zeros=3),
        response("M/S", 10),
    ],
)
def test_a_geophone_gives_the_grounds_own_index(row, tmp_path, sensor):
    recorded = through(VELOCITY, sensor)
    assert row(recorded)["frequency_index"] > RIGHT["frequency_index"] + 0.15
    stations = write_stations(tmp_path / "s.xml", (recorded.id, {"response": sensor}))
    assert_right(row(recorded, stations=stations))
    # Downloaded stations are kept as a table.
    write_table(read_stations(stations), tmp_path / "s.csv")
    assert_right(row(recorded, stations=tmp_path / "s.csv"))
    # SAC that gives its units has been corrected already.
    assert_right(row(named("HHZ", idep=7), format="SAC", stations=stations))


def test_the_response_is_that_of_the_epoch_and_a_lack_of_one_is_told(row, tmp_path, capsys):
    geophone = {"response": response("M/S", 4.5), "start_date": START - 1e6}
    broadband = VELOCITY.id, {"response": response(), "start_date": START + 1e3}
    write_stations(tmp_path / "stations.xml", (VELOCITY.id, geophone), broadband)
    (tmp_path / "a").write_bytes(encoded(through(VELOCITY, geophone["response"])))
    for name, shift_s in {"b": 1e4, "c": -1e7}.items():
        (other := VELOCITY.copy()).stats.starttime += shift_s
        (tmp_path / name).write_bytes(encoded(other))
    for _, found in seismic.features([tmp_path]).iterrows():
        assert_right(found)
    assert "Measured as recorded: XX.AAA..HHZ" in capsys.readouterr().err


@pytest.mark.parametrize("units", ["M/(S**2)", "m s-2", "m*s**-2", "m/s/s", "nm/sec^2"])
def test_units_may_be_spelt_in_any_usual_way(row, units):
    stations = pd.DataFrame({"station": ["AAA"], "lat": 0, "lon": 0, "units": units})
    assert_right(row(named("HNZ", as_motion(VELOCITY, 1)), stations=stations))


@pytest.mark.parametrize("units", ["PA", "RAD/S", "microstrain"])
def test_what_is_not_ground_motion_is_passed_over(row, tmp_path, units):
    stations = write_stations(tmp_path / "s.xml", (VELOCITY.id, {"response": response(units)}))
    with pytest.raises(InputError, match=f"records {units}, not ground motion"):
        row(VELOCITY, stations=stations)


def test_a_response_that_is_a_list_of_gains_is_not_taken_for_flat(row, tmp_path, capsys):
    gains = [ResponseListElement(hz, hz, 0) for hz in (1, 10)]
    (sensor := response("M")).response_stages = [
        ResponseListResponseStage(1, 1, 10, "M", "COUNTS", response_list_elements=gains)
    ]
    stations = write_stations(tmp_path / "s.xml", (VELOCITY.id, {"response": sensor}))
    assert_right(row(VELOCITY, stations=stations))
    assert "Measured as recorded" in capsys.readouterr().err


def test_a_channel_without_coordinates_takes_its_stations(tmp_path):
    file = write_stations(tmp_path / "s.xml", (VELOCITY.id, {}))
    station, _, channel = file.read_text().partition("<Channel")
    file.write_text(station + "<Channel" + re.sub(r"<(L\w+itude|Latitude).*</\1>", "", channel))
    assert list(read_stations(file)["latitude"]) == [0.01]


def test_headings_may_carry_units_and_an_elevation_that_is_not_read_is_told(capsys):
    cells = {"Estación": ["A"], "Latitud (°N)": 1, "Longitud": 2, "Fin (UTC)": "2020-01-21"}
    (found,) = read_stations(pd.DataFrame(cells | {"Altitud (m s.n.m.)": 900})).itertuples()
    assert (found.latitude, found.elevation_m, found.end.day) == (1, 900, 21)
    read_stations(pd.DataFrame(cells | {"Elevation (ft)": 2950}))
    assert "none of Elevation (ft) is read" in capsys.readouterr().err


@pytest.mark.parametrize(
    "text",
    [
        "Station,Latitude (°N),Longitude (°W),Elevation (km)\nREF,60.5,152.75,1.641",
        "Estación;Latitud;Longitud (O);Altitud en km\nREF;60,5;152,75;1,641",
        "code,lat,lon,Elev (m a.s.l.)\nREF,60.5N,152°45'W,1641",
        "sta,lat,lon,height\nREF,60.5,-152.75,1.641 km",
        "station,lat,lon,elev\n,deg,deg,km\nREF,60.5,-152.75,1.641",
        "station,evla,evlo,stla,stlo,stel\nREF,1,2,60.5,-152.75,1641",
        "station;lat/lon;elevation\nREF;60.5 -152.75;1641",
    ],
)
def test_a_table_is_read_by_a_catalogues_rules(tmp_path, text):
    (path := tmp_path / "stations.csv").write_text(text, encoding="utf-8")
    (found,) = read_stations(path).itertuples()
    assert (found.station, found.latitude, found.longitude) == ("REF", 60.5, -152.75)
    assert found.elevation_m == pytest.approx(1641)


def test_an_epoch_is_in_the_zone_and_order_of_its_heading():
    start = {"Start (dd/mm/yyyy, UTC-5)": "01/02/2020 22:00"}
    found = read_stations(pd.DataFrame({"station": ["A"], "lat": 0, "lon": 0} | start))
    assert list(found["start"]) == [pd.Timestamp("2020-02-02T03:00Z")]


@pytest.mark.parametrize(
    "total", ["Total,,,", ",Total,3,6", "TOTAL:,2,3,6\nSource: field book,,,", "Total stations,2,,"]
)
def test_a_total_is_no_station(tmp_path, total):
    (path := tmp_path / "stations.csv").write_text(f"net,sta,lat,lon\nX,A,1,2\nX,B,2,4\n{total}")
    assert list(read_stations(path)["station"]) == ["A", "B"]


def test_the_columns_that_a_table_lacks_are_named():
    with pytest.raises(InputError, match="no column for station, longitude"):
        read_stations(pd.DataFrame({"Ort": ["A"], "lat": 1, "Länge": 2}))


def heights(tmp_path, separator, latitude, *elevations):
    rows = [separator.join([f"S{n}", latitude, latitude, e]) for n, e in enumerate(elevations)]
    header = separator.join(["station", "lat", "lon", "elevation"])
    (path := tmp_path / "stations.csv").write_text("\n".join([header, *rows]))
    return list(read_stations(path)["elevation_m"])


def test_a_thousands_mark_in_an_elevation_is_read_or_queried(tmp_path):
    assert heights(tmp_path, ";", "60,5", "1.641", "850") == [1641, 850]
    assert heights(tmp_path, ";", "60,5", "1.641", "980,5") == [1641, 980.5]
    assert heights(tmp_path, ";", "60.5", "1,641", "850") == [1641, 850]
    assert heights(tmp_path, ",", "60.5", "1.641", "850.250") == [1.641, 850.25]
    for separator, latitude, elevation in [(",", "60.5", "1.641"), (";", "60,5", "1,641")]:
        with pytest.raises(InputError, match=r"row 3: elevation is 1.641, .* thousands"):
            heights(tmp_path, separator, latitude, "850", elevation)


@given(st.text("0123456789.+-je() naif", max_size=12))
def test_any_text_for_poles_gives_numbers_or_a_message(tmp_path_factory, poles):
    path = tmp_path_factory.getbasetemp() / "poles.csv"
    columns = {"station": ["AAA"], "lat": 0, "lon": 0, "units": "M/S", "poles": poles}
    pd.DataFrame(columns).to_csv(path, index=False)
    (file := path.with_name("event.mseed")).write_bytes(encoded(VELOCITY))
    try:
        assert np.isfinite(seismic.features([file], stations=path)["frequency_index"]).all()
    except InputError as error:
        assert "row 2" in str(error)
