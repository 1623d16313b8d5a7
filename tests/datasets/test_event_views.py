import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.seismic.signals import LP, START, VT, encoded, event_trace
from volclass.datasets import open_dataset
from volclass.datasets.exports import export_tags
from volclass.datasets.splitting import join_labels
from volclass.pipeline.stages import run_stage

EVENTS, CLIPPED = 14, 6


@pytest.fixture
def dataset(make_project, tmp_path):
    """NEAR rings low, and clips in the first six events, which were labelled VT from FAR alone."""
    (waveforms := tmp_path / "waveforms").mkdir()
    for number in range(EVENTS):
        for station, centre_hz in [("NEAR", LP), ("FAR", VT)]:
            trace = event_trace(100, 20, 70, centre_hz=centre_hz)
            trace.stats.station, trace.stats.starttime = station, START + 100 * number
            if station == "NEAR" and number < CLIPPED:
                limit = np.abs(trace.data).max() // 3
                trace.data = trace.data.clip(-limit, limit)
            (waveforms / f"{station}{number}.mseed").write_bytes(encoded(trace))
    events = pd.DataFrame({"time": [str(START + 100 * n + 20) for n in range(EVENTS)]})
    events["class"] = ["VT"] * CLIPPED + ["LP"] * (EVENTS - CLIPPED)
    events.to_csv(tmp_path / "events.csv", index=False)
    (tmp_path / "stations.csv").write_text("station,lat,lon\nNEAR,0.01,0\nFAR,0.03,0\n")
    entry = {"catalogue": "events.csv", "stations": "stations.csv", "waveforms": "waveforms"}
    entry = {key: str(tmp_path / name) for key, name in entry.items()}
    project = make_project(catalogues={"v": entry | {"subset": {"centre": [0, 0]}}})
    for stage in ("catalogue", "windows", "features"):
        run_stage(project, stage, "v")
    return open_dataset(project, "v")


def top_half(png):
    pixels = np.asarray(Image.open(io.BytesIO(png)).convert("L"), float)
    return pixels[: int(0.4 * len(pixels))]


def test_a_station_that_clips_changes_nobodys_view_and_its_labels_are_doubted(dataset):
    clipped, whole = ids = list(dataset.items().index[[0, -1]])
    assert list(dataset.items()["station"][ids]) == ["FAR", "NEAR"]
    for views in (blind := dataset.views(ids), gallery := dataset.analyst_views(ids)):
        one, other = (top_half(views[item].pictures["thumbnail"]) for item in ids)
        assert np.abs(one - other).mean() < 2
    assert not {"Id", "Time", "Station"} & set(blind[clipped].facts)
    assert gallery[clipped].facts["Station"] == gallery[whole].facts["Station"] == "FAR, NEAR"
    assert gallery[clipped].facts["Time"] == (START + 20).strftime("%Y-%m-%d %H:%M:%S")
    widths = [Image.open(io.BytesIO(v[clipped].pictures["main"])).width for v in (blind, gallery)]
    assert widths[1] == 2 * widths[0]
    (note,) = join_labels(dataset).notes
    assert "6 of 6 VT events were clearest at FAR, against 0 of the 8 others" in note


def test_tags_go_on_the_helicorder_of_the_usual_station(dataset, tmp_path):
    ids = dataset.items().index
    export_tags(dataset, pd.Series("LP", ids), tmp_path / "tags")
    onsets = [(START + 100 * n + 20).strftime("%Y-%m-%d %H:%M:%S") for n in range(EVENTS)]
    assert (tmp_path / "tags").read_text().splitlines() == [f"{t},FAR HHZ XX --,LP" for t in onsets]
