"""Earthquakes on real recordings: classes, onsets, refusals, and Redoubt's station terms.

Run: python benchmarks/earthquake_accuracy.py FOLDER [PART...], where FOLDER holds esec/,
redoubt-2009/, baker/, etna-2019/, chillan/ and st-helens-2004/. The parts are baker, esec, onsets,
refusals and redoubt.
"""

import io
import sys
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import obspy
import pandas as pd
from scipy.signal import resample_poly
from scipy.special import log_softmax

from volclass.core.errors import InputError
from volclass.learn.boosting import fit_trees
from volclass.learn.bootstrap import resampled_f1
from volclass.learn.examples import balanced_weights
from volclass.learn.logistic import fit_logistic
from volclass.learn.metrics import class_f1, fit_temperature, macro_f1
from volclass.learn.settings import LinearSettings, XGBoostSettings
from volclass.learn.splits import assign_folds
from volclass.learn.vision.embedding import Embedder
from volclass.learn.vision.linear_probe import fit_head
from volclass.learn.vision.weights import fetch_weights
from volclass.pipeline.params import load_params
from volclass.seismic.archive import Archive
from volclass.seismic.catalogue_windows import cut_events
from volclass.seismic.catalogues.reading import read_catalogue
from volclass.seismic.event_files import EventReader, find_event_files, suggest_window
from volclass.seismic.faults import Reason
from volclass.seismic.features import WINDOW_NAMES, frequency_index
from volclass.seismic.inventory import Inventory
from volclass.seismic.model_input import SeismicPreprocessor
from volclass.seismic.onset import pick_near
from volclass.seismic.seismicity import subset_events
from volclass.seismic.settings import VERSIONS, StationSettings, SubsetSettings, WindowSettings
from volclass.seismic.station_terms import (
    combine_stations,
    estimate_station_terms,
    fit_network,
    measure_by_channel,
    measure_event,
)
from volclass.seismic.stations import read_stations
from volclass.seismic.waveform_formats import Source
from volclass.seismic.windows import Window

REDOUBT = SubsetSettings(centre=(60.4852, -152.7438))
NETWORK = load_params(Path(__file__).parents[1] / "params.yaml").spectrogram.network
PAPER, LINEAR = WindowSettings(), LinearSettings()
# What 0.2.0's `init` chose for these long events.
RELEASED_WINDOWS = {
    "esec": WindowSettings(before_s=3, length_s=120, band_hz=(0.0625, 8), rate_hz=20)
}
SHUFFLES = 5


def boosted(rows: np.ndarray, targets: np.ndarray):
    return fit_trees(rows, targets, np.ones(len(rows)), XGBoostSettings(), 0)


def linear(rows: np.ndarray, targets: np.ndarray):
    weights = balanced_weights(targets, np.ones(len(rows)), LINEAR.balance)
    return fit_logistic(rows, targets, weights, LINEAR.penalty)


def probe(rows: np.ndarray, targets: np.ndarray):
    weights = balanced_weights(targets, np.ones(len(rows)))
    return fit_head(rows, targets, weights, NETWORK.head_penalty)


def embedded(events: list[list[Window]], window: WindowSettings) -> np.ndarray:
    preprocessor = SeismicPreprocessor(window, Inventory())
    images = [preprocessor.image(cuts, NETWORK.size_px) for cuts in events]
    return Embedder.pretrained(fetch_weights(NETWORK.backbone, Path()), NETWORK)(images)


def refusal(source: Source, window: WindowSettings) -> str:
    """Why `classify` would give the file no class, if it would not."""
    try:
        EventReader(window, refuses=[Reason.NO_EVENT]).cut(source)
    except InputError as error:
        return str(error).partition(":")[0]
    return ""


def encoded(*traces: obspy.Trace) -> bytes:
    obspy.Stream(traces).write(buffer := io.BytesIO(), "MSEED")
    return buffer.getvalue()


def steady_noise(like: obspy.Trace, station: str, rng: np.random.Generator) -> obspy.Trace:
    """Synthetic: noise with the spectrum of a trace's first nine seconds."""
    start, noise = like.slice(endtime=like.stats.starttime + 9).copy().detrend(), like.copy()
    amplitudes = np.abs(np.fft.rfft(start.taper(0.5).data, like.stats.npts))
    spectrum = amplitudes * np.fft.rfft(rng.normal(size=like.stats.npts))
    noise.data, noise.stats.station = np.fft.irfft(spectrum).astype(np.float32), station
    noise.stats.mseed.encoding = "FLOAT32"
    return noise


def refusals(folder: Path) -> None:
    print("Files to which classify gives no class")
    for name in ("esec", "baker", "etna-2019", "chillan"):
        files = find_event_files([folder / name])
        window = suggest_window(files) if name == "esec" else PAPER
        reasons = {file: why for file in files if (why := refusal(file, window))}
        kinds = Counter(
            (why, f.parent.name if len(files) > 9 else f.stem) for f, why in reasons.items()
        )
        print(f"  {name}, {len(files)} files:", dict(kinds))
    stream = obspy.read(folder / "st-helens-2004/continuous.mseed")
    times = map(obspy.UTCDateTime, read_catalogue(folder / "st-helens-2004/catalogue.csv")["time"])
    events = [stream.slice(time - 10, time + 30) for time in times]
    whole = Counter(refusal(encoded(*event), PAPER) for event in events)
    single = Counter(refusal(encoded(trace), PAPER) for event in events for trace in event)
    print(f"  st-helens-2004, by event: {dict(whole)}; by trace: {dict(single)}")


def cut_files(folder: Path, names: pd.Index, reader: EventReader) -> dict[str, list[Window]]:
    events = {}
    for name in names:
        with suppress(InputError):
            events[name] = reader.cut(folder / name)
    return events


def classes(folder: Path) -> None:
    """Five folds of whole samples. Each gain is over the first row, on the same draws."""
    table = pd.read_csv(folder / "labels.csv", index_col="file", dtype=str)
    window = suggest_window([folder / name for name in table.index])
    released = EventReader(RELEASED_WINDOWS.get(folder.name, window), steps=VERSIONS[1])
    events, before = (cut_files(folder, table.index, r) for r in (EventReader(window), released))
    table = table.loc[[name for name in events if name in before]]
    by_channel = measure_by_channel({name: events[name] for name in table.index}, window)
    today = fit_network(by_channel, table["label"])[0].dropna(axis=1, how="all")
    old = [measure_event(before[name], released.window, released.steps) for name in table.index]
    old = pd.DataFrame(old).dropna(axis=1, how="all")
    files = [released.read(folder / name)[0] for name in table.index]
    how = pd.DataFrame([(len(own), own[0].rate_hz, len(own[0].samples)) for own in files])
    pictures = pd.DataFrame(embedded([events[name] for name in table.index], window))
    uncorrected = combine_stations(by_channel, None)[today.columns]
    recipes = {
        "0.2.0's features, XGBoost": (boosted, old),
        "0.2.0's features, linear": (linear, old),
        "The window alone, linear": (linear, today.filter(WINDOW_NAMES)),
        "No station terms, linear": (linear, uncorrected),
        "Linear": (linear, today),
        "XGBoost": (boosted, today),
        "Spectrogram": (probe, pictures),
        "Stations, rate and length alone, XGBoost": (boosted, how),
    }
    truth = pd.get_dummies(table["label"], dtype=float)
    logits = {
        name: held_out(fit, rows.to_numpy(), truth.to_numpy(), table["sample"].to_numpy())
        for name, (fit, rows) in recipes.items()
    }
    logits["Average"] = np.mean([logits[name] for name in ("Linear", "XGBoost", "Spectrogram")], 0)
    logits["Linear, with samples mixed"] = held_out(
        linear, today.to_numpy(), truth.to_numpy(), table.index.to_numpy()
    )
    print(f"{folder}: {len(table)} events, {window}, classes {list(truth)}")
    tell_scores(logits, truth.to_numpy(), table["sample"])
    if folder.name == "esec":
        quiet_stations(
            [folder / name for name in table.index],
            linear(today.to_numpy(), truth.to_numpy()),
            today.columns,
            window,
        )


def held_out(fit, rows: np.ndarray, truth: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Calibrated log probabilities, by shuffle, event and class."""
    found = np.empty((SHUFFLES, *truth.shape))
    for seed, logits in enumerate(found):
        folds = assign_folds(truth.argmax(axis=1), samples, 5, seed)
        for test in (folds == fold for fold in np.unique(folds)):
            logits[test] = fit(rows[~test], truth[~test]).logits(rows[test])
        logits /= fit_temperature(logits, truth, np.ones(len(truth)))
    return log_softmax(found, axis=2)


def tell_scores(logits: dict[str, np.ndarray], truth: np.ndarray, samples: pd.Series) -> None:
    ones, first = np.ones(len(truth)), None
    clusters = samples.rename_axis("item").reset_index()[["sample", "item"]]
    for name, shuffles in logits.items():
        given = np.exp(shuffles)
        draws = np.mean([resampled_f1(truth, one, ones, clusters, 0) for one in given], axis=0)
        first = draws if first is None else first
        low, high = np.quantile(draws - first, [0.025, 0.975])
        f1 = np.mean([macro_f1(truth, one, ones) for one in given])
        each = np.mean([class_f1(truth, one, ones) for one in given], axis=0).round(2)
        accuracy = np.mean(given.argmax(axis=2) == truth.argmax(axis=1))
        print(f"  {name}: {f1:.3f}, gain {low:+.2f} to {high:+.2f}, accuracy {accuracy:.2f} {each}")


def quiet_stations(files: list[Path], model, names: pd.Index, window: WindowSettings) -> None:
    files = [file for file in files if not refusal(file, window)]
    rng, traces = np.random.default_rng(0), [obspy.read(file)[0] for file in files]
    noises = [[steady_noise(trace, name, rng) for name in ("ZZ1", "ZZ2")] for trace in traces]
    refused = sum(refusal(encoded(noise), window) == "no event" for noise, _ in noises)
    print(f"  Synthetic noise with each file's own spectrum: {refused} of {len(files)} refused")
    together = [encoded(trace) + encoded(*two) for trace, two in zip(traces, noises, strict=True)]
    preprocessor = SeismicPreprocessor(window, Inventory())
    rows = preprocessor.features_of([EventReader(window).cut(one) for one in [*files, *together]])
    rows = pd.DataFrame(rows, columns=preprocessor.feature_names)[names].to_numpy()
    alone, with_noise = np.split(model.logits(rows).argmax(axis=1), 2)
    print(f"  Two such stations change {sum(alone != with_noise)} labels")


def onsets(folder: Path) -> None:
    """Against the network's picks, which lie 5 s into each trace."""
    rng, errors = np.random.default_rng(0), defaultdict(list)
    for trace in (one for file in find_event_files([folder]) for one in obspy.read(file)):
        (recording,), pick_s = (
            EventReader(PAPER).read(trace)[0],
            trace.stats.starttime.timestamp + 5,
        )
        expected_s, whole = pick_s + rng.uniform(-1, 2), (0, len(recording.samples))
        for version, steps in VERSIONS.items():
            near_s = pick_near(recording, *whole, PAPER, expected_s, 3, steps) or expected_s
            errors["near an estimate", version].append(near_s - pick_s)
            with suppress(InputError):
                (cut,) = EventReader(PAPER, steps=steps).cut(trace)
                errors["in a file", version].append(cut.onset_s - pick_s)
    for (case, version), found in sorted(errors.items()):
        late, early = np.mean(np.array(found) > 1), np.mean(np.array(found) < -1)
        print(f"{len(found)} onsets {case}, version {version}: {late:.0%} late, {early:.0%} early")


def index_of(counts: np.ndarray, rate_hz: float) -> float:
    trace = obspy.Trace(counts, {"channel": "HHZ", "sampling_rate": rate_hz})
    return measure_event(EventReader(PAPER).cut(encoded(trace)), PAPER)[0]


def redoubt(folder: Path) -> None:
    events = subset_events(read_catalogue(folder / "catalogue.csv"), REDOUBT)
    archive, stations = Archive(folder / "waveforms"), read_stations(folder / "stations.xml")
    cuts = cut_events(
        events, Inventory(stations), archive, REDOUBT.centre, StationSettings(), PAPER
    )
    outcomes = [
        (arrival.channel, str(getattr(result, "reason", "measured")))
        for cut in cuts
        for arrival, result in cut.attempts
    ]
    print(f"Redoubt, {sum(bool(cut.windows) for cut in cuts)} events measured:", Counter(outcomes))
    rows = [
        (c.event, w.channel, frequency_index(w.samples, PAPER)) for c in cuts for w in c.windows
    ]
    indices = pd.DataFrame(rows, columns=["event", "channel", "fi"]).set_index(["event", "channel"])
    pairs = indices["fi"].unstack().dropna()
    raw = pairs.iloc[:, 0] - pairs.iloc[:, 1]
    terms = [
        estimate_station_terms(indices.drop(event).assign(weight=1.0))["fi"]
        for event in pairs.index
    ]
    left = raw - [term.iloc[0] - term.iloc[1] for term in terms]
    print(f"Redoubt, FI at REF less that at RSO, on the {len(pairs)} events usable at both")
    print(f"  as recorded: mean {raw.mean():.3f}, mean absolute {raw.abs().mean():.3f}")
    print(f"  corrected without it: mean {left.mean():.3f}, mean absolute {left.abs().mean():.3f}")

    by_rate, by_noise = [], []
    for window in (w for cut in cuts for w in cut.windows if "REF" in w.channel):
        counts = archive.read(window.channel, window.onset_s - 33, window.onset_s + 27).samples
        short = counts[3000:] - counts[3000:].mean()
        rates = [(50, 1e-3), (100, 1), (200, 40), (250, 1e4)]
        by_rate.append(np.ptp([index_of(g * resample_poly(short, r, 100), r) for r, g in rates]))
        quiet = np.resize(np.concatenate([short[:250], short[249::-1]]), 3000)
        by_noise.append(abs(index_of(np.concatenate([quiet, short]), 100) - index_of(short, 100)))
    print(f"Redoubt, change in the FI of {len(by_rate)} event files from REF")
    for name, changes in [("at 50 to 250 Hz", by_rate), ("after 30 s more noise", by_noise)]:
        print(f"  {name}: median {np.median(changes):.4f}, largest {max(changes):.4f}")


PARTS = {
    "baker": lambda folder: classes(folder / "baker/waveforms"),
    "esec": lambda folder: classes(folder / "esec"),
    "onsets": lambda folder: onsets(folder / "baker/waveforms"),
    "refusals": refusals,
    "redoubt": lambda folder: redoubt(folder / "redoubt-2009"),
}

if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]))
