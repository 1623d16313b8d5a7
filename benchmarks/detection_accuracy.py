"""Real events added to real noise at falling amplitudes, beside ObsPy's `coincidence_trigger`.

Run: python benchmarks/detection_accuracy.py FOLDER [SEED], where FOLDER holds redoubt-2009/,
st-helens-2004/ and baker/. The detector's constants were chosen with seed 0 and without Baker's
events; the docs give seed 1.

The noise is the record less every event that either detector finds in it, with each station
shifted in time, so that whatever still coincides is a false alarm. ObsPy's band, windows, stations
and level are tuned on the very trial that scores it, to miss least with no more false alarms.
"""

import sys
from collections import defaultdict
from functools import cache
from itertools import repeat
from pathlib import Path

import numpy as np
import obspy
import pandas as pd
from obspy.signal.trigger import coincidence_trigger, recursive_sta_lta
from scipy import signal

from volclass.api import seismic
from volclass.seismic.inventory import epoch_seconds

RECORDS = {"redoubt-2009": "waveforms/*", "st-helens-2004": "continuous.mseed"}
RATE_HZ, START = 100, obspy.UTCDateTime("2020-01-01")
RATIOS = 2.0 ** np.arange(3, -1, -0.5)
"""Of an event's loudest 2 s to the noise, in amplitude from 1 to 15 Hz, at its best station."""
ROUNDS, ROUND_S, EVERY_S, LENGTH_S, HIT_S = 14, 1980, 60, 25, (-3, 6)
BANDS_HZ = [(1, 5), (2, 8), (1, 15), (3, 15), (6, 20)]
WINDOWS_S = [(0.5, 10), (1, 10), (1, 30), (2, 30), (4, 40)]


def passed(samples, band_hz):
    return signal.sosfilt(signal.butter(4, band_hz, "bandpass", fs=RATE_HZ, output="sos"), samples)


def as_stream(samples):
    headers = ({"station": f"S{at}", "channel": "EHZ"} for at in range(len(samples)))
    common = {"starttime": START, "sampling_rate": RATE_HZ}
    return obspy.Stream([obspy.Trace(x, h | common) for x, h in zip(samples, headers, strict=True)])


def ours(samples, **options):
    events = seismic.detect(as_stream(samples), **options).events
    return events.assign(time_s=epoch_seconds(events["time"]) - START.timestamp)


def sta_lta(samples, band_hz, windows_s):
    counts = [round(length_s * RATE_HZ) for length_s in windows_s]
    ratios = as_stream([recursive_sta_lta(one, *counts)[::10] for one in passed(samples, band_hz)])
    for one in ratios:
        one.stats.sampling_rate = RATE_HZ / 10
    return ratios


def theirs(ratios, level, stations):
    found = coincidence_trigger(
        None, level, min(1.5, level), ratios, stations, trigger_off_extension=1
    )
    return np.array([one["time"] - START for one in found])


def read_record(pattern):
    """The samples by station, with gaps interpolated, and where any station had one."""
    record = obspy.read(pattern).merge()
    first, last = max(t.stats.starttime for t in record), min(t.stats.endtime for t in record)
    traces = [np.ma.filled(t.slice(first, last).data.astype(float), np.nan) for t in record]
    table = pd.DataFrame(np.column_stack([one[: min(map(len, traces))] for one in traces]))
    samples = table.interpolate().bfill().to_numpy().T
    high = signal.butter(2, 0.5, "highpass", fs=RATE_HZ, output="sos")
    return signal.sosfilt(high, samples - samples[:, :1]), table.isna().any(axis=1).to_numpy()


def quiet_noise(samples, missing, events, rng):
    busy = np.convolve(missing[::RATE_HZ], np.ones(21), "same") > 0
    others_s = theirs(sta_lta(samples, (1, 15), (1, 10)), 3, 2)
    spans = [*events[["time_s", "duration_s"]].to_numpy(), *((time_s, 10) for time_s in others_s)]
    for time_s, length_s in spans:
        busy[max(int(time_s) - 2, 0) : int(time_s + 1.5 * length_s) + 4] = True
    edges = np.flatnonzero(np.diff(~busy[:-1], prepend=False, append=False)).reshape(-1, 2)
    fade, parts = np.sin(np.linspace(0, np.pi / 2, RATE_HZ)), []
    for first, last in edges[np.diff(edges)[:, 0] >= 8] * RATE_HZ:
        part = samples[:, first:last].copy()
        if parts:
            part[:, :RATE_HZ] = part[:, :RATE_HZ] * fade + parts[-1][:, -RATE_HZ:] * fade[::-1]
            parts[-1] = parts[-1][:, :-RATE_HZ]
        parts.append(part)
    quiet, count = np.concatenate(parts, axis=1), ROUNDS * ROUND_S * RATE_HZ
    # Each station's copy has its own length, so that no two stay in step when it is repeated.
    own = [np.roll(one[: -rng.integers(1, 20_000)], rng.integers(len(one))) for one in quiet]
    return np.array([np.resize(one, count) for one in own]), quiet.shape[1] / RATE_HZ / 3600


def at_unit_ratio(cut, noise_rms):
    """Tapered and scaled to a ratio of 1, and the ratio that it had."""
    cut = cut * np.interp(np.arange(cut.shape[1]) / RATE_HZ, [0, 1, 15, LENGTH_S], [0, 1, 1, 0])
    power = signal.convolve(passed(cut, (1, 15)) ** 2, np.ones((1, 200)) / 200)
    ratio = (np.sqrt(power.max(axis=1)) / noise_rms).max()
    return cut / ratio, ratio


def own_events(samples, events, noise_rms):
    """The record's clear events that stand alone, by kind. Three of each family are "strong"."""
    gaps_s = np.diff(events["time_s"], prepend=-np.inf, append=np.inf)
    alone = (gaps_s[:-1] > 20) & (gaps_s[1:] > LENGTH_S - 8) & (events["stations"] > 1)
    families = defaultdict(list)
    for time_s, family in events.loc[alone, ["time_s", "family"]].to_numpy():
        cut = samples[:, round((time_s - 2) * RATE_HZ) :][:, : LENGTH_S * RATE_HZ]
        if cut.shape[1] == LENGTH_S * RATE_HZ:
            cut, ratio = at_unit_ratio(cut, noise_rms)
            families[family] += [cut] * int(ratio > RATIOS[0])
    one_offs = families.pop("")
    large = [members for members in families.values() if len(members) > 5]
    return {
        "strong": [cut for members in large for cut in members[:3]],
        "repeating": [cut for members in large for cut in members[3:]],
        "one-off": one_offs,
    }


def bakers_events(folder, noise_rms, rng):
    """Earthquakes, low-frequency and surface events in equal numbers, one of a class a station."""
    events, folder = [], folder / "baker/waveforms"
    for _, files in pd.read_csv(folder / "labels.csv").groupby("label")["file"]:
        traces = [obspy.read(folder / file)[0].data for file in files]
        clear = [one for one in traces if one[250:500].std() > 8 * one[50:225].std() > 0]
        clear = [signal.resample_poly(one.astype(float), 2, 1) for one in clear]
        for _ in range(30):
            chosen = (clear[at] for at in rng.integers(len(clear), size=len(noise_rms)))
            cuts = np.array([one[rng.integers(200, 301) :][: LENGTH_S * RATE_HZ] for one in chosen])
            sizes = noise_rms * rng.uniform(0.4, 1, len(cuts)) / cuts.std(axis=1)
            events.append(at_unit_ratio(cuts * sizes[:, None], noise_rms)[0])
    return events


def trial(noise, kinds, rng):
    """The record with events added, a table of those that count, and the times of all."""
    plans = []
    for start_s in ROUND_S * np.arange(ROUNDS):
        plan = [("strong", at, 30) for at in range(len(kinds["strong"]))]
        for kind in [kind for kind in kinds if kind != "strong"]:
            plan += zip(repeat(kind), rng.permutation(len(kinds[kind])), RATIOS)
        times_s = rng.permutation(np.arange(90, ROUND_S - 60, EVERY_S))[: len(plan)]
        times_s = start_s + times_s + rng.uniform(-10, 10, len(plan))
        plans.append(pd.DataFrame(plan, columns=["kind", "event", "ratio"]).assign(time_s=times_s))
    samples, added = noise.copy(), pd.concat(plans)
    for kind, at, ratio, time_s in added.itertuples(index=False):
        first = round((time_s - 2) * RATE_HZ)
        samples[:, first : first + LENGTH_S * RATE_HZ] += ratio * kinds[kind][at]
    return samples, added[added["kind"] != "strong"], added["time_s"].to_numpy()


def by_round(samples, **options):
    """Each round is searched alone, so that an event which is added once has no family."""
    parts = enumerate(np.split(samples, ROUNDS, axis=1))
    return np.concatenate([at * ROUND_S + ours(part, **options)["time_s"] for at, part in parts])


def missed(added, found_s):
    lags_s = np.asarray(found_s)[:, None] - added["time_s"].to_numpy()
    return ~((lags_s > HIT_S[0]) & (lags_s < HIT_S[1])).any(axis=0)


def false_alarms(every_s, found_s):
    lags_s = np.asarray(found_s)[:, None] - every_s
    return int((~((lags_s > HIT_S[0]) & (lags_s < LENGTH_S)).any(axis=1)).sum())


def tuned(samples, added, every_s, allowed):
    """Each setting is changed in turn, twice over."""

    @cache
    def tried(band_hz, windows_s, stations):
        ratios, low, high, best = sta_lta(samples, band_hz, windows_s), 1.3, 20.0, (np.inf,)
        for _ in range(8):
            found_s = theirs(ratios, level := np.sqrt(low * high), stations)
            if false_alarms(every_s, found_s) > allowed:
                low = level
            else:
                high, best = level, min(best, (missed(added, found_s).sum(), level, list(found_s)))
        return best

    choices, chosen = (
        [BANDS_HZ, WINDOWS_S, range(1, min(len(samples), 5) + 1)],
        [(1, 15), (1, 10), 2],
    )
    for at in [2, 0, 1] * 2:
        chosen[at] = min(
            choices[at], key=lambda one: tried(*chosen[:at], one, *chosen[at + 1 :])[0]
        )
    _, level, found_s = tried(*chosen)
    return found_s, "{} Hz, {} s, {} stations".format(*chosen) + f", level {level:.1f}"


def prepare(folder, name, seed):
    rng = np.random.default_rng(seed)
    samples, missing = read_record(str(folder / name / RECORDS[name]))
    events = ours(samples)
    noise, hours = quiet_noise(samples, missing, events, rng)
    noise_rms = passed(noise[:, :360_000], (1, 15)).std(axis=1)
    kinds = own_events(samples, events, noise_rms) | {
        "Baker": bakers_events(folder, noise_rms, rng)
    }
    sizes = {kind: len(cuts) for kind, cuts in kinds.items()}
    print(f"\n{name}: {hours:.1f} h of noise, repeated; events: {sizes}")
    return trial(noise, kinds, rng)


def main():
    folder, seed = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1
    for name in RECORDS:
        samples, added, every_s = prepare(folder, name, seed)
        found = {"volclass": by_round(samples)}
        found["with templates"] = by_round(samples, templates=True)
        for method, name in [("volclass", "ObsPy"), ("with templates", "ObsPy, likewise")]:
            found[name], setting = tuned(
                samples, added, every_s, false_alarms(every_s, found[method])
            )
            print(f"{name}: {setting}")
        misses = added.assign(**{method: missed(added, at) for method, at in found.items()})
        print("False alarms:", {method: false_alarms(every_s, at) for method, at in found.items()})
        print(misses.groupby("kind")[list(found)].sum().assign(of=len(added) // 3))
        print(misses.groupby("ratio")[list(found)].mean().round(2).T.to_string())


if __name__ == "__main__":
    main()
