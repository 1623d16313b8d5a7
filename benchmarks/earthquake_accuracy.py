"""The features on real recordings: refusals, ESEC's classes, and Redoubt's station terms.

Run: python benchmarks/earthquake_accuracy.py FOLDER, where FOLDER holds esec/, redoubt-2009/,
baker/, etna-2019/, chillan/ and st-helens-2004/.
"""

import io
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import obspy
import pandas as pd
from scipy.signal import resample_poly
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score

from volclass.core.errors import InputError
from volclass.learn.boosting import fit_trees
from volclass.learn.examples import balanced_weights
from volclass.learn.settings import XGBoostSettings
from volclass.learn.splits import assign_folds
from volclass.learn.vision.linear_probe import fit_head
from volclass.learn.vision.network import Network
from volclass.learn.vision.weights import fetch_weights
from volclass.pipeline.params import load_params
from volclass.seismic.archive import Archive
from volclass.seismic.catalogue_windows import cut_events
from volclass.seismic.catalogues.reading import read_catalogue
from volclass.seismic.event_files import EventReader, find_event_files, suggest_window
from volclass.seismic.features import frequency_index
from volclass.seismic.inventory import Inventory
from volclass.seismic.model_input import SeismicPreprocessor
from volclass.seismic.seismicity import subset_events
from volclass.seismic.settings import VERSIONS, StationSettings, SubsetSettings, WindowSettings
from volclass.seismic.station_terms import estimate_station_terms, measure_event
from volclass.seismic.stations import read_stations
from volclass.seismic.waveform_formats import Source
from volclass.seismic.windows import Reason, Window

REDOUBT = SubsetSettings(centre=(60.4852, -152.7438))
NETWORK = load_params(Path(__file__).parents[1] / "params.yaml").spectrogram.network
PAPER = WindowSettings()


def boosted(train: np.ndarray, labels: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
    targets = np.eye(labels.max() + 1)[labels]
    trees = fit_trees(train, targets, np.ones(len(train)), XGBoostSettings(), seed)
    return trees.logits(test).argmax(axis=1)


def forest(train: np.ndarray, labels: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
    return RandomForestClassifier(random_state=seed).fit(train, labels).predict(test)


def head(train: np.ndarray, labels: np.ndarray, test: np.ndarray, _seed: int) -> np.ndarray:
    targets = np.eye(labels.max() + 1)[labels]
    weights = balanced_weights(targets, np.ones(len(train)))
    return fit_head(train, targets, weights, NETWORK.head_penalty).logits(test).argmax(axis=1)


def embedded(events: list[list[Window]], window: WindowSettings) -> np.ndarray:
    preprocessor = SeismicPreprocessor(window, Inventory())
    images = [preprocessor.image(cuts, NETWORK.size_px) for cuts in events]
    return Network(fetch_weights(NETWORK.backbone, Path()), NETWORK).vectors(images)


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


def esec(folder: Path) -> None:
    table = pd.read_csv(folder / "labels.csv")
    files = [folder / file for file in table["file"]]
    reader = EventReader(window := suggest_window(files))
    events = [reader.cut(file) for file in files]
    features = np.array([measure_event(cuts, window) for cuts in events])
    rates = np.array([[reader.read(file)[0][0].rate_hz] for file in files])
    refused = np.array([bool(refusal(file, window)) for file in files])
    labels, classes = pd.factorize(table["label"])
    print(f"ESEC, five folds grouped by site, five shuffles. {window}")
    for name, model, values in [
        ("Spectrogram network", head, embedded(events, window)),
        ("XGBoost", boosted, features),
        ("Random forest", forest, features),
        ("XGBoost on the rate alone", boosted, rates),
    ]:
        shuffles = [held_out(model, values, labels, table["sample"], seed) for seed in range(5)]
        for case, wrong in [("all measured", False), ("a refusal is wrong", refused)]:
            scores = [
                f1_score(
                    labels, np.where(wrong, -1, given), labels=range(len(classes)), average=None
                )
                for given in shuffles
            ]
            macro, each = np.mean(scores, axis=1), np.mean(scores, axis=0).round(2).tolist()
            spread = f"{macro.mean():.3f} ({macro.min():.2f} to {macro.max():.2f})"
            print(f"  {name}, {case}: {spread}", dict(zip(classes, each, strict=True)))
    quiet_stations(
        [f for f, no in zip(files, refused, strict=True) if not no], features, labels, window
    )


def held_out(
    model, values: np.ndarray, labels: np.ndarray, sites: pd.Series, seed: int
) -> np.ndarray:
    folds, predicted = assign_folds(labels, sites.to_numpy(), 5, seed), np.empty_like(labels)
    for test in (folds == fold for fold in np.unique(folds)):
        predicted[test] = model(values[~test], labels[~test], values[test], seed)
    return predicted


def quiet_stations(
    files: list[Path], train: np.ndarray, labels: np.ndarray, window: WindowSettings
) -> None:
    rng, traces = np.random.default_rng(0), [obspy.read(file)[0] for file in files]
    noises = [[steady_noise(trace, name, rng) for name in ("ZZ1", "ZZ2")] for trace in traces]
    refused = sum(refusal(encoded(noise), window) == "no event" for noise, _ in noises)
    print(f"  Synthetic noise with each file's own spectrum: {refused} of {len(files)} refused")
    together = [encoded(trace) + encoded(*two) for trace, two in zip(traces, noises, strict=True)]
    for version, steps in VERSIONS.items():
        reader = EventReader(window, steps=steps)
        rows = [measure_event(reader.cut(one), window, steps) for one in [*files, *together]]
        alone, with_noise = np.split(boosted(train, labels, np.array(rows), 0), 2)
        print(f"  Version {version}: two such stations change {sum(alone != with_noise)} labels")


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


if __name__ == "__main__":
    redoubt(Path(sys.argv[1], "redoubt-2009"))
    refusals(Path(sys.argv[1]))
    esec(Path(sys.argv[1], "esec"))
