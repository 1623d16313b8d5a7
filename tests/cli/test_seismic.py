import pandas as pd
import pytest
from typer.testing import CliRunner

from tests.seismic.detection.records import network, stream, write_sds
from tests.seismic.signals import LP, encoded, event_trace
from volclass.cli.app import app
from volclass.core.errors import InputError


def volclass(*arguments):
    return CliRunner().invoke(app, ["seismic", *map(str, arguments)], catch_exceptions=False)


def test_catalogue(tmp_path):
    rows = ["007,2024-01-01,-39.28,175.6,3"] * 2 + [
        "8,2024-01-02,-39.28,175.6,20",
        "9,2024-01-03,0,0,3",
    ]
    (path := tmp_path / "events.csv").write_text("\n".join(["id,Fecha,lat,lon,depth", *rows]))
    command = ["catalogue", path, "--centre", "-39.28,175.56", "--column", "time=Fecha", "-o"]
    assert "1 of those rows repeat" in volclass(*command, tmp_path / "out.csv").output
    volclass(*command, tmp_path / "out.csv", "--unique")
    header, row = (tmp_path / "out.csv").read_text().splitlines()
    assert header == "event,time,latitude,longitude,depth_km,magnitude,distance_km,type"
    assert row.startswith("007,2024-01-01T00:00:00.000000Z,-39.28,175.6,3.0,,3.44")
    with pytest.raises(InputError, match="radius_km"):
        volclass(*command, tmp_path / "out.csv", "--radius-km", "-1")


def test_features_name_the_files_that_they_leave_out(tmp_path):
    (folder := tmp_path / "events").mkdir()
    for name, trace in [
        ("a", event_trace()),
        ("b", event_trace(centre_hz=LP)),
        ("c", event_trace(40)),
    ]:
        (folder / f"{name}.mseed").write_bytes(encoded(trace))
    result = volclass("features", folder, "--onset", 5, "-o", output := tmp_path / "out.csv")
    assert "c.mseed: rate too low" in result.output
    table = pd.read_csv(output)
    assert table[["event", "station"]].to_numpy().tolist() == [["a", "AAA"], ["b", "AAA"]]
    assert table["frequency_index"][0] > 0 > table["frequency_index"][1]
    with pytest.raises(InputError, match="40 Hz"):
        volclass("features", folder / "c.mseed", "-o", output)
    volclass("features", folder, "--band-hz", "1,16", "-o", output)
    assert list(pd.read_csv(output)["frequency_index"].isna()) == [True] * 3


def test_a_channel_is_chosen_by_its_dip_or_by_name(tmp_path):
    traces = event_trace(channel="XX.AAA..HH1"), event_trace(channel="XX.AAA..HH2", centre_hz=LP)
    (file := tmp_path / "a.mseed").write_bytes(encoded(*traces))
    (stations := tmp_path / "s.csv").write_text("sta,cha,lat,lon,dip\nAAA,HH1,0,0,-90")
    command = ["features", file, "-o", output := tmp_path / "out.csv"]
    with pytest.raises(InputError, match="--channel names a channel"):
        volclass(*command)
    assert "HH2 (not vertical)" in volclass(*command, "--stations", stations).output
    assert pd.read_csv(output)["frequency_index"][0] > 0
    volclass(*command, "--channel", "HH2")
    assert pd.read_csv(output)["frequency_index"][0] < 0


@pytest.mark.parametrize(
    ("name", "message"), [("a.ms", "must end in .html"), ("a.html", "no web page")]
)
def test_a_page_never_replaces_waveforms(tmp_path, name, message):
    (file := tmp_path / name).write_bytes(content := encoded(event_trace(LP)))
    with pytest.raises(InputError, match=message):
        volclass("detect", tmp_path, "-o", tmp_path / "out.csv", "--page", file)
    assert file.read_bytes() == content


def test_the_page_names_its_place_and_what_gave_no_data(tmp_path):
    traces = stream(network(900, 3, [(300, 2000, {})]))
    traces[2].data[:] = 7
    archive = write_sds(tmp_path / "ruapehu/waveforms", traces)
    (archive / "S03.mseed").write_bytes(b"lost" * 500)
    volclass("detect", archive, "-o", tmp_path / "out.csv", "--page", page := tmp_path / "a.html")
    text = page.read_text(encoding="utf-8")
    assert "Nothing usable came from S02. Could not be read: S03.mseed." in text
    assert "<h1>Seismic briefing: ruapehu</h1>" in text
