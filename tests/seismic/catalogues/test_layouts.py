"""Catalogues as agencies write them. Every row here is made up."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from volclass.api import seismic
from volclass.core.cells import parse_times
from volclass.core.errors import InputError
from volclass.seismic.catalogues.reading import check_catalogue, read_catalogue

TIME = pd.Timestamp("2024-03-20 02:05:09", tz="UTC")
PLACE = "-7.5,-110.25"


def read(tmp_path, text, timezone=None, **columns):
    (path := tmp_path / "events.csv").write_text(text, encoding="utf-8")
    return read_catalogue(path, columns, timezone)


LAYOUTS = {
    "IGN": "      Evento;   Fecha;    Hora; Latitud; Longitud; Prof. (Km); Inten.; Mag.;Tipo Mag.;"
    "Localización\n es1; 20/03/2024; 02:05:09; -7.5; -110.25; 4.5; ; 1.2; 4;NW FUENCALIENTE.ILP",
    "IGN, recent": "Evento;Fecha;Hora UTC;Hora Local (*);Latitud;Longitud;Profundidad (km);"
    "Magnitud;Tipo Mag.\nes1;20/03/2024;02:05:09;21:05:09;-7,5;-110,25;4,5;1,2;mbLg",
    "SGC": "FECHA,HORA_UTC,LATITUD (grados),LONGITUD (grados),PROFUNDIDAD (Km),MAGNITUD Ml,"
    "MAGNITUD Mw,# FASES,RMS (Seg),ERROR LATITUD (Km),ERROR PROFUNDIDAD (Km),ESTADO\n"
    f"2024-03-20,02:05:09,{PLACE},4.5,1.2,,8,0.3,2,3,Revisado",
    "SGC, newer": "FECHA - HORA UTC,LATITUD (°),LONGITUD (°),PROF. (Km),MAGNITUD,TIPO MAGNITUD\n"
    f"2024-03-20 02:05:09,{PLACE},4.5,1.2,MLr_3",
    "CSN": "Fecha Local\tFecha UTC\tLatitud / Longitud\tProfundidad\tMagnitud\n"
    "2024-03-19 23:05:09\t2024-03-20 02:05:09\t-7.5 -110.25\t4.5 km\t1.2 Ml",
    "IG-EPN": "Evento,Mag,Tipo,Hora Local,Hora UTC,Latitud,Longitud,Prof (km)\n"
    "igepn1,1.2,MLv,2024-03-19 21:05:09,2024-03-20 02:05:09,7.5° S,110.25° W,4.5",
    "SSN": '"Catalogo de sismos"\n"Total: 1 eventos"\n"Fecha","Hora","Magnitud","Latitud",'
    '"Longitud","Profundidad","Referencia de localizacion","Fecha UTC","Hora UTC","Estatus"\n'
    f'2024-03-19,20:05:09,1.2,{PLACE},4.5,"9 km al SUR de X, COL",2024-03-20,02:05:09,revisado\n'
    '"Fecha y hora local en tiempo del centro."\n"Consultado el 2024-03-21 a las 10:00:00."',
    "local date, both clocks": "Fecha,Hora,Hora UTC,Lat,Lon,Prof,Mag\n"
    f"19/03/2024,20:05:09,02:05:09,{PLACE},4.5,1.2",
    "local date in the east": "Date (local),Time (local),Time (UTC),Lat,Lon,Depth,Mag\n"
    f"2024-03-20,11:05:09,02:05:09,{PLACE},4.5,1.2",
    "INGV": "Tempo Origine (UTC);Latitudine;Longitudine;Profondità (km);Magnitudo [ML]\n"
    "20-03-2024 02.05.09;-7,5;-110,25;4,5;ML 1,2",
    "Italian": "Data e Ora (UTC);Lat. N;Long. E;Prof. (m);Md\n"
    "20 marzo 2024 ore 02:05:09;-7,5;-110,25;4500;1,2",
    "French": "Date;Heure (TU);Latitude (°S);Longitude (°O);Profondeur (km);Magnitude de durée\n"
    "20/03/2024;02h05m09s;7,5;110,25;4,5;1,2",
    "French, one cell": "Date et heure;Latitude;Longitude;Profondeur;Magnitude (MLv)\n"
    "mercredi 20 mars 2024 à 2 h 05 min 09 s TU;7°30'S;110°15'00\"O;4500 m;1,2",
    "IPMA": "Data(TU);Lat.;Lon.;Prof.;Mag.;Local;Grau\n2024-03-20 02:05:09;-7.5;-110.25;4.5;1.2;X;",
    "Portuguese": "Data;Hora de origem (UTC-1);Latitude;Longitude;Profundidade [km];Magnitude\n"
    "20 de março de 2024;01:05:09;7,5 S;110,25 O;4,5;1,2",
    "BMKG": "Tanggal,Jam,Lintang,Bujur,Kedalaman,Magnitudo\n"
    "20 Mar 2024,09:05:09 WIB,7.5 LS,110.25 BB,4.5 km,1.2 SR",
    "BMKG, archive": f"tgl,ot,lat,lon,depth,mag,remark\n2024/03/20,02:05:09.000,{PLACE},4.5,1.2,x",
    "Indonesian": "No;Tanggal;Waktu (WITA);Lintang (LS);Bujur (BB);Kedalaman (Km);Magnitudo (M)\n"
    "1;20 Maret 2024;10.05.09;7,5;110,25;4,5;1,2",
    "by unit": "Año;Mes;Día;Hora;Minuto;Segundo;Latitud;Longitud;Profundidad;Magnitud local\n"
    "2024;marzo;20;2;5;9;-7,5;-110,25;4,5;1,2",
    "by unit, Indonesian": "Tahun,Bulan,Tanggal,Jam (WIT),Menit,Detik,Lintang,Bujur,Kedalaman,M\n"
    f"2024,3,20,11,5,9,{PLACE},4.5,1.2",
    "date by unit": f"Year,Month,Day,Time,Lat,Lon,Depth,Mc\n2024,3,20,02:05:09,{PLACE},4.5,1.2",
    "IMO": f"Nr,Dags.,Tími,Breidd,Lengd,Dýpi,M,ML\n1,20240320,020509.000,{PLACE},4.5,1.5,1.2",
    "EMSC": "Date;Time UTC;Latitude;Longitude;Depth;Depth Type;Magnitude Type;Magnitude;"
    "Region Name;Last Update;Eqid;\n"
    "2024-03-20;02:05:09;-7.5;-110.25;4.5;;ML;1.2;X;2024-03-21 01:00;7;",
    "ISC": "EVENTID,TYPE,AUTHOR ,DATE ,TIME ,LAT ,LON ,DEPTH,DEPFIX,AUTHOR ,TYPE ,MAG\n"
    f"6,ke,ISC ,2024-03-20,02:05:09.00,{PLACE},4.5,TRUE,ISC ,mb ,1.2\n\nSTOP",
    "twelve hours": "Date,Time (HST),Lat,N/S,Lon,E/W,Depth (km below sea level),Local magnitude\n"
    "3/19/2024,4:05:09 p. m.,7.5,S,110.25,W,4.5,M1.2",
    "mark in a column": "Date,Time (UTC-8),AM/PM,Lat,Lon,Depth,Mag\n"
    f"2024-03-19,6:05:09,PM,{PLACE},4.5,1.2",
    "layouts in brackets": "Exported;\nDate:;2024-04-01\nDay;Hour (hh:mm:ss);Lat;Lon;Z (km);M_L\n"
    "2024-03-20;2:05:09;-7.5;-110.25;4.5;1.2",
    "row of units": "Date,Time,Lat,Lon,Depth,Mag\n,UTC+7,°S,°W,m,\n"
    "2024-03-20,09:05:09,7.5,110.25,4500,1.2\nTotal,,,,4500,1.2",
    "zone column": "OriginTime,Time zone,Lat_deg,Lon_deg,DepthInKm,mag_ml,Depth error (km)\n"
    f"2024-03-20 15:05:09,NZDT,{PLACE},4.5,1.2,9",
    "thousands": "Fecha;Hora (UTC\N{EN DASH}5);Lat;Lon;Prof. (m);Mag\n"
    "19/03/2024;21:05:09;-7,5;-110,25;4.500;1,2",
    "half an hour": f"Date,Time (UTC+5.5),Lat,Lon,Depth,Mag\n2024-03-20,07:35:09,{PLACE},4.5,1.2",
    "west offset": f"time,utc_offset,Lat,Lon,Depth,Mag\n2024-03-19T21:05:09,-5,{PLACE},4.5,1.2",
    "east offset": f"time,UTC offset,Lat,Lon,Depth,Mag\n2024-03-20 14:05:09,12,{PLACE},4.5,1.2",
    "year first": f"Fecha (aa-mm-dd),Hora,Lat,Lon,Prof,Mag\n24-03-20,02:05:09,{PLACE},4.5,1.2",
    "seconds apart": f"Date,Time,Sec,Lat,Lon,Depth,Mag\n2024-03-20,02:05,9.0,{PLACE},4.5,1.2",
    "spreadsheet": "Fecha,Hora,Latitud,Longitud,Profundidad (m),ML\n"
    f"2024-03-20 00:00:00,1899-12-31 02:05:09,{PLACE},4500,1.2",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_event(tmp_path, layout):
    (row,) = read(tmp_path, LAYOUTS[layout]).itertuples()
    assert row[2:7] == (TIME, -7.5, -110.25, 4.5, 1.2)
    assert row.type in ("", "ke")


def test_a_deep_event_under_a_spanish_heading_is_dropped(tmp_path):
    rows = "a;21/01/2020;01:00:00;-20;-150;11;2.0\nb;22/01/2020;01:00:00;-20;-150;35;3.1"
    (path := tmp_path / "ign.csv").write_bytes(
        f"Evento;Fecha;Hora;Latitud;Longitud;Prof. (Km);Mag.;Localización\n{rows}".encode("cp1252")
    )
    assert list(seismic.catalogue(path, (-20, -150))["event"]) == ["a"]


@pytest.mark.parametrize(
    "word",
    [
        *("no calculable", "No calculado", "sin dato", "s/d", "N/D", "desconocida", "en revisión"),
        *("n.d.", "non disponibile", "sconosciuta", "inconnue", "indéterminée", "non déterminé"),
        *("desconhecida", "não disponível", "sem dados", "tidak diketahui", "tidak ada", "unknown"),
        *("not determined", "?", "—", "---", "*****", "NC"),
    ],
)
def test_words_for_unknown(tmp_path, word):
    text = "time;lat;lon;depth;mag\n2024-01-01T01:00;1 N;2;3 km;4 Ml\n2024-01-02T01:00"
    text += f";{word}" * 4
    numbers = read(tmp_path, text)[["latitude", "longitude", "depth_km", "magnitude"]]
    assert numbers.fillna(0).to_numpy().tolist() == [[1, 2, 3, 4], [0, 0, 0, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Fecha,Hora local\n2024-03-19,21:05:09", "Hora local seems not to be UTC.*--timezone"),
        ("Time (Philippine Time)\n2024-03-19 21:05:09", "seems not to be UTC.*--timezone"),
        ("time\n2024-03-19 21:05:09 CST", "row 2: .*--timezone"),
        ("Fecha local,Hora UTC\n2024-03-19,02:05:09", "different zones"),
        ("Date UTC,Time (WIB)\n2024-03-19,02:05:09", "different zones"),
        ("Date,Time,Time UTC\n2024-03-20,15:05:09,02:05:09", "different zones"),
        ("Date,Time\n01/02/2024,02:05:09", r"row 2: .*day or month.*\(dd/mm/yyyy\)"),
        ("Fecha,Hora\n13/02/2024,02:05\n02/14/2024,02:05", "row 3: .*others have the day first"),
        ("Zeit,Tiefe\n2024-03-19 21:05:09,3", "no column for time.*--column time="),
        ("time,lat,Länge\n2024-03-19 21:05:09,3,4", "--column longitude="),
        ("time,lat,lon\n2024-03-19 21:05:09,3 W,4", "row 2: lat is '3 W'"),
        ("time,lat,lon\n2024-03-19 21:05:09,-3 N,4", "row 2: lat is '-3 N'"),
        ("time,lat,lon\n2024-03-19 21:05:09,3°75',4", "row 2: lat is"),
        ("time,lat,lon (W)\n2024-03-19 21:05,3,4\n2024-03-19 22:05,3,-4", "row 3: .*both signs"),
        ("time,depth,depth\n2024-03-19 21:05,3,4", "two columns are headed depth"),
        ("time,mag\n2024-03-19 21:05,#VALUE!", "row 2: mag"),
        ("Fecha,Hora (local; UTC = local + 5)\n2024-03-19,21:05:09", "seems not to be UTC"),
        ("Data,Ora italiana\n2024-03-19,21:05:09", "seems not to be UTC"),
        ("Date,Time UTC\n2024-03-19,02:03.4", "row 2: .*dropped the hour"),
        ("time\n19 Mar 21:05", "row 2: .*not a time"),
        ("year,month,day,hour,min,sec\n2024,3,20,25,5,9", "row 2: .*not a time of day"),
    ],
)
def test_what_is_in_doubt_is_refused_with_its_cure(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_a_clock_without_colons_may_have_lost_its_zeros(tmp_path):
    times = read(tmp_path, "FECHA_UTC,HORA_UTC\n20240320,20509\n20240320,9\n20240320,235901")[
        "time"
    ]
    assert list(times.dt.strftime("%T")) == ["02:05:09", "00:00:09", "23:59:01"]


def test_a_named_zone_applies_only_to_times_that_name_none(tmp_path):
    cells = ["2024-03-19 21:05:09", "2024-03-20T02:05:09Z", "19/03/2024 21:05:09 ECT"]
    for zone in ("America/Guayaquil", "UTC-5", "-05:00"):
        assert set(read(tmp_path, "\n".join(["Hora local", *cells]), zone)["time"]) == {TIME}
    assert list(read(tmp_path, "Hora UTC\n2024-03-20 02:05:09", "UTC-5")["time"]) == [TIME]
    with pytest.raises(InputError, match=r"row 2: .*twice or never"):
        read(tmp_path, "time\n2024-10-27 02:30:00", "Europe/Rome")
    with pytest.raises(InputError, match="not a time zone"):
        read(tmp_path, "time\n2024-10-27 02:30:00", "../Mars/Olympus")


@pytest.mark.parametrize(
    ("heading", "month", "said"),
    [("Fecha", 2, True), ("Date (d/m/y)", 2, False), ("Fecha (mm/dd/aaaa)", 1, False)],
)
def test_the_heading_settles_the_order_of_day_and_month(tmp_path, capsys, heading, month, said):
    events = read(tmp_path, f"{heading},Time\n01/02/2024,02:05:09")
    assert list(events["time"].dt.month) == [month]
    assert ("day first" in capsys.readouterr().err) == said


def test_what_was_not_found_or_was_assumed_is_said(tmp_path, capsys):
    text = "id,time,lat,lon,Tiefe,Depth (ft),Mw,ML\na,2024-03-20 02:05:09,1,2,3,4,5,1.5"
    read(tmp_path, text)
    said = capsys.readouterr().err
    assert "No column was found for depth_km." in said and "--column depth_km=" in said
    assert "time was taken as UTC" in said and "from ML, not Mw" in said
    events = read(tmp_path, text, "UTC", depth_km="tiefe", magnitude="Mw", event="")
    assert events.loc[2, ["event", "depth_km", "magnitude"]].to_list() == [
        "20240320T020509.000",
        3,
        5,
    ]
    assert capsys.readouterr().err == ""


def test_withdrawn_rows_are_dropped_and_counted(tmp_path, capsys):
    rows = [
        "a|2020-01-01T01:00:00|volcano-tectonic|confirmed",
        "b|2020-01-02T01:00:00|earthquake|",
        "b|2020-01-02T01:00:00|Not Existing|",
        "c|2020-01-03T01:00:00|duplicate|",
        "d|2020-01-04T01:00:00|earthquake|rejected",
        "e||earthquake|deleted",
        "f|2020-01-05T01:00:00|not_existing|",
        "f|2020-01-05T01:00:00|not locatable|",
    ]
    events = read(tmp_path, "\n".join(["#EventID|Time|EventType|evaluationstatus", *rows]))
    assert events[["event", "type"]].to_numpy().tolist() == [
        ["a", "volcano-tectonic"],
        ["f", "not locatable"],
    ]
    assert "Dropped 5 that the agency withdrew" in capsys.readouterr().err


def test_withdrawal_is_known_in_any_gender_and_doubt_is_not_withdrawal(tmp_path):
    gone = "cancelled canceled withdrawn fake Descartado Anulada duplicada annulé annullato rejeté"
    gone = [*gone.split(), "événement inexistant", "no existe", "nonexistent", "inesistente"]
    kept = ["not reported", "revisado", "duplicate candidate", "anulación pendiente"]
    rows = [f"{word},2020-01-01T01:00:00,{word}" for word in gone + kept]
    assert list(read(tmp_path, "\n".join(["id,time,status", *rows]))["event"]) == kept


MONTHS = [
    "enero febrero marzo abril mayo junio julio agosto setiembre octubre noviembre diciembre",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "Januari Februari Maret April Mei Juni Juli Agustus September Oktober November Desember",
    "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC",
]
TIMES = st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)).map(
    lambda time: time.replace(microsecond=0, tzinfo=UTC)
)


@settings(max_examples=100)
@given(
    time=TIMES,
    months=st.sampled_from(MONTHS),
    date=st.sampled_from(["%d {} %Y", "%d de {} de %Y", "%d-{}-%Y", "%d.%m.%Y", "%Y/%m/%d"]),
    clock=st.sampled_from(["%H:%M:%S", "%H.%M.%S", "%Hh%Mm%Ss", "%I:%M:%S %p"]),
    zone=st.sampled_from([("", 0), (" TU", 0), (" WIB", 7), (" (WITA)", 8), (" GMT-5", -5)]),
)
def test_any_time_in_any_spelling_reads_back(time, months, date, clock, zone):
    local = time + timedelta(hours=zone[1])
    text = f"{local:{date} {clock}}".format(months.split()[local.month - 1]) + zone[0]
    assert parse_times(pd.Series([text]))[0] == time


@given(time=TIMES, place=st.sampled_from(["America/Mexico_City", "Asia/Jayapura", "US/Hawaii"]))
def test_a_local_date_beside_both_clocks_gives_the_right_day(tmp_path_factory, time, place):
    text = f"Fecha,Hora,Hora UTC\n{time.astimezone(ZoneInfo(place)):%F,%T},{time:%T}"
    assert list(read(tmp_path_factory.mktemp("clocks"), text)["time"]) == [time]


@settings(max_examples=150)
@given(
    layout=st.sampled_from(list(LAYOUTS.values())),
    edits=st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 12), st.text('09 .,;:/-+h°SZ(\n"é٣', max_size=4)),
        min_size=1,
        max_size=3,
    ),
)
def test_a_damaged_catalogue_is_read_or_refused(tmp_path_factory, layout, edits):
    for share, cut, put in edits:
        at = round(share * len(layout))
        layout = layout[:at] + put + layout[at + cut :]
    folder = tmp_path_factory.mktemp("damaged")
    try:
        check_catalogue(events := read(folder, layout), folder)
    except InputError as error:
        assert str(folder) in str(error)
    else:
        assert events["time"].notna().all() and events["event"].is_unique
