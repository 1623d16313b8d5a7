"""The features on real recordings: ESEC's classes, and Redoubt's station terms and invariances.

Run: python benchmarks/earthquake_accuracy.py FOLDER, where FOLDER holds esec/ and redoubt-2009/.
"""

import io
import sys
from pathlib import Path

import numpy as np
import obspy
import pandas as pd
from scipy.signal import resample_poly
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score

from volclass.inference.seismic_inputs import spectrogram_frame
from volclass.learn.boosting import fit_trees
from volclass.learn.examples import balanced_weights
from volclass.learn.settings import XGBoostSettings
from volclass.learn.splits import assign_folds
from volclass.learn.vision.head import fit_head
from volclass.learn.vision.network import Network
from volclass.learn.vision.weights import fetch_weights
from volclass.pipeline.params.schema import load_params
from volclass.seismic.archive import Archive
from volclass.seismic.catalogue import read_catalogue
from volclass.seismic.catalogue_windows import cut_events
from volclass.seismic.event_files import cut_event, measure_event, read_event
from volclass.seismic.settings import StationSettings, SubsetSettings, WindowSettings
from volclass.seismic.spectra import frequency_index
from volclass.seismic.station_terms import estimate_station_terms
from volclass.seismic.stations import read_stations
from volclass.seismic.subset import subset_events
from volclass.seismic.window_choice import suggest_window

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


def embedded(contents: list[bytes], window: WindowSettings) -> np.ndarray:
    frames = [spectrogram_frame(cut_event(c, window), window, NETWORK.size_px) for c in contents]
    return Network(fetch_weights(NETWORK.backbone, Path()), NETWORK).vectors(frames)


def esec(folder: Path) -> None:
    table = pd.read_csv(folder / "labels.csv")
    files = [folder / file for file in table["file"]]
    window, contents = suggest_window(files), [file.read_bytes() for file in files]
    features = np.array([measure_event(content, window).features for content in contents])
    rates = np.array([[read_event(content)[0].rate_hz] for content in contents])
    labels, classes = pd.factorize(table["label"])
    print(f"ESEC, five folds grouped by site, five shuffles. {window}")
    for name, model, values in [
        ("Spectrogram network", head, embedded(contents, window)),
        ("XGBoost", boosted, features),
        ("Random forest", forest, features),
        ("XGBoost on the rate alone", boosted, rates),
    ]:
        scores = []
        for seed in range(5):
            folds = assign_folds(labels, table["sample"].to_numpy(), 5, seed)
            predicted = np.empty_like(labels)
            for test in (folds == fold for fold in np.unique(folds)):
                predicted[test] = model(values[~test], labels[~test], values[test], seed)
            scores.append(f1_score(labels, predicted, average=None))
        macro, each = np.mean(scores, axis=1), np.mean(scores, axis=0).round(2).tolist()
        spread = f"{macro.min():.2f} to {macro.max():.2f}"
        print(f"  {name}: {macro.mean():.3f} ({spread})", dict(zip(classes, each, strict=True)))


def index_of(counts: np.ndarray, rate_hz: float) -> float:
    trace = obspy.Trace(counts, {"channel": "HHZ", "sampling_rate": rate_hz})
    trace.write(buffer := io.BytesIO(), "MSEED")
    return measure_event(buffer.getvalue(), PAPER).features[0]


def redoubt(folder: Path) -> None:
    events = subset_events(read_catalogue(folder / "catalogue.csv"), REDOUBT)
    archive, stations = Archive(folder / "waveforms"), read_stations(folder / "stations.xml")
    cuts = list(cut_events(events, stations, archive, REDOUBT.centre, StationSettings(), PAPER))
    rows = [
        (c.event, w.channel, frequency_index(w.samples, PAPER)) for c in cuts for w in c.windows
    ]
    indices = pd.DataFrame(rows, columns=["event", "channel", "fi"]).set_index(["event", "channel"])
    pairs = indices["fi"].unstack().dropna()
    raw = pairs.iloc[:, 0] - pairs.iloc[:, 1]
    terms = [estimate_station_terms(indices.drop(event))["fi"] for event in pairs.index]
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
    esec(Path(sys.argv[1], "esec"))
