"""Each version of the preprocessing must go on giving what its models were trained on.

preprocessing/1.json was recorded with volclass 0.2.0. Never remake the file of a released version.
For a new one, run `python -m tests.seismic.test_preprocessing`.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest

from tests.seismic.sensors import as_motion, response, through, write_stations
from tests.seismic.signals import HYBRID, LP, PAPER, START, encoded, event_trace, noise_trace
from volclass.seismic.archive import Archive
from volclass.seismic.catalogue_windows import cut_events
from volclass.seismic.catalogues.reading import read_catalogue
from volclass.seismic.event_files import EventReader
from volclass.seismic.inventory import Inventory
from volclass.seismic.model_input import SeismicPreprocessor
from volclass.seismic.settings import VERSION, VERSIONS, StationSettings, WindowSettings
from volclass.seismic.station_terms import (
    combine_stations,
    estimate_station_terms,
    measure_by_channel,
    measure_event,
)
from volclass.seismic.stations import read_stations

RECORDED = Path(__file__).with_name("preprocessing")
LONG = WindowSettings(before_s=3, length_s=120, band_hz=(0.0625, 8), rate_hz=20)


def flat_topped(**event):
    one = event_trace(centre_hz=LP, **event)
    one.data = one.data.clip(-6000, 6000) + noise_trace().data // 20
    return one


def event_files():
    (accelerating := as_motion(event_trace(), 1)).stats.sac = {"idep": 8}
    weak = event_trace(50, channel="XX.BBB..BHZ", centre_hz=LP, noise=0.25, seed=2)
    return {
        "plain": (encoded(event_trace(75.19, 12.3, centre_hz=HYBRID)), PAPER),
        "short": (encoded(event_trace(onset_s=1, length_s=15)), PAPER),
        "long": (encoded(event_trace(20, 20, 120, centre_hz=LP)), LONG),
        "stations": (encoded(noise_trace(200, channel="XX.A..HHZ"), event_trace(), weak), PAPER),
        "acceleration": (encoded(accelerating, format="SAC"), PAPER),
        "flat-topped": (encoded(flat_topped(), weak), PAPER),
    }


def write_catalogue(folder):
    """Twelve events at a geophone that is replaced halfway, a broadband and a deaf station."""
    geophone, starts = response("M/S", 4.5), [START + 100 * event for event in range(12)]
    traces = []
    for seed, start in enumerate(starts):
        event = {"seed": seed, "start": start, "onset_s": 12}
        near = event_trace(channel="XX.AAA..EHZ", centre_hz=3 + seed / 2, **event)
        traces += [
            through(near, geophone) if seed < 6 else near,
            event_trace(channel="XX.BBB..HHZ", centre_hz=HYBRID, noise=seed / 50 + 0.01, **event),
            noise_trace(channel="XX.CCC..HHZ", seed=seed, start=start),
        ]
    (folder / "waveforms").write_bytes(encoded(*traces))
    (folder / "events.csv").write_text("\n".join(["time", *(str(start + 13) for start in starts)]))
    write_stations(
        folder / "stations.xml",
        ("XX.AAA..EHZ", {"response": geophone, "end_date": starts[6]}),
        ("XX.AAA..EHZ", {"start_date": starts[6]}),
        *((f"XX.{station}..HHZ", {}) for station in ("BBB", "CCC")),
    )


def outputs(version, folder):
    steps, found = VERSIONS[version], {}
    for name, (content, window) in event_files().items():
        cuts = EventReader(window, steps=steps).cut(content)
        found[f"features of {name}"] = measure_event(cuts, window, steps)
        image = SeismicPreprocessor(window, Inventory(), version=version).image(cuts, 64)
        found[f"frame of {name}"] = image[::8, ::8, 0]
    write_catalogue(folder)
    events, archive = read_catalogue(folder / "events.csv"), Archive(folder / "waveforms")
    inventory = Inventory(read_stations(folder / "stations.xml"))
    cuts = cut_events(events, inventory, archive, (0, 0), StationSettings(), PAPER, steps)
    by_channel = measure_by_channel({cut.event: cut.windows for cut in cuts}, PAPER, steps)
    terms = estimate_station_terms(by_channel)
    found["station terms"] = terms.iloc[:, :4]
    found["features of a catalogue"] = combine_stations(by_channel, terms).iloc[[0, -1]]
    if not steps.long_scales:
        found |= {n: np.asarray(v)[..., :88] for n, v in found.items() if n.startswith("features")}
    return {name: np.asarray(values, float).ravel() for name, values in found.items()}


@pytest.mark.parametrize("version", VERSIONS)
def test_a_version_gives_what_it_gave(version, tmp_path):
    recorded = json.loads((RECORDED / f"{version}.json").read_text())
    for name, values in outputs(version, tmp_path).items():
        expected = np.array(recorded[name], float)
        # A grey level may round the other way on another processor.
        tolerance = 1 if name.startswith("frame") else 1e-4
        assert values.shape == expected.shape and np.allclose(
            values, expected, 1e-4, tolerance, equal_nan=True
        ), (
            f"Version {version} no longer gives the same {name}, so stored models would be fed "
            "what they were not trained on. Raise the version in seismic/settings.py, and "
            "put the change behind a switch that earlier versions leave off."
        )


def record(version, found):
    lines = [
        f'"{name}": {pd.Series(v).to_json(orient="values", double_precision=6)}'
        for name, v in found.items()
    ]
    with (RECORDED / f"{version}.json").open("x") as file:
        file.write("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        record(VERSION, outputs(VERSION, Path(scratch)))
