"""A catalogue's windows, kept a day to a file, so that a new day costs a day's work.

Each day's results are cached under a key for all that they depend on, outside DVC's outputs.
"""

import filecmp
import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.core.files import content_hash, files_state, read_json, replacing, write_text
from volclass.core.fingerprint import fingerprint
from volclass.core.output import write_table
from volclass.core.progress import progress
from volclass.pipeline.records import CutWindows
from volclass.seismic.archive import DAY_S, SDS_OVERHANG_S, Archive
from volclass.seismic.catalogue_windows import NEIGHBOURS, EventCuts
from volclass.seismic.inventory import epoch_seconds
from volclass.seismic.onset import NO_EVENT
from volclass.seismic.scales import OUTLINE_SIZE
from volclass.seismic.settings import StationSettings, WindowSettings
from volclass.seismic.station_terms import CHANNEL_NAMES, channel_table, measure_by_channel
from volclass.seismic.windows import Window

EVENTS_AT_ONCE = 6000
_EVENTS_IN_A_FILE = 2000
_REACH_S = 600
"""How far from an event's time its picks and its outline may lie, besides its window."""
_PLACE = ["event", "time", "latitude", "longitude", "depth_km", "p_picks"]
_ATTEMPT = {"event": str, "channel": str, "distance_km": float, "start_s": float, "onset_s": float}
_ATTEMPT |= {"fault": str, "snr": float, "sensor": str, "samples": int, "row": int}
_CODE = ("volclass.seismic.catalogue_windows:cut_events", f"{__name__}:store_windows")


def store_windows(
    events: pd.DataFrame,
    archive: Archive,
    cut: Callable[[np.ndarray], list[EventCuts]],
    recipe: str,
    settings: tuple[StationSettings, WindowSettings],
    record: CutWindows,
    cache: Path,
) -> None:
    """Save the `record`'s days, `attempts` and `left_out`.

    `cut` takes positions in `events`. `recipe` stands for all else that it depends on.
    """
    nearest, window = settings
    recipe = content_hash(f"{fingerprint(*_CODE)}{recipe}{settings!r}".encode())
    days = _days(events, _reach_s(window))
    keys = dict(zip(days, _keys(events, days, archive, recipe, window), strict=True))
    _keep_only(cache, keys.values())
    waiting = [day for day in days if not (cache / f"{keys[day]}.json").exists()]
    so_far = np.cumsum([len(days[day]) for day in waiting])
    for _, some in pd.Series(waiting, dtype=object).groupby(so_far // EVENTS_AT_ONCE):
        cuts = iter(cut(np.concatenate([days[day] for day in some])))
        for day in some:
            _save_day([next(cuts) for _ in days[day]], nearest, window, cache / keys[day])
        del cuts  # Or its windows would stay in memory beside the next.
    record.path("samples").unlink(missing_ok=True)
    _keep_only(record.days_folder, days)
    attempts, left_out = [_attempts_table([]).assign(day="")], []
    for day, key in keys.items():
        _copy_if_other(cache / f"{key}.npy", record.days_folder / f"{day}.npy")
        attempts.append(pd.read_parquet(cache / f"{key}.parquet").assign(day=day))
        left_out += read_json(cache / f"{key}.json")
    record.save(
        attempts=pd.concat(attempts, ignore_index=True),
        left_out=pd.DataFrame(left_out, columns=["event", "reason", "detail"]).set_index("event"),
    )


class StoredWindows:
    def __init__(self, record: CutWindows, window: WindowSettings) -> None:
        self._record, self._window = record, window
        self.usable = usable = record.attempts[record.attempts["fault"] == ""]
        """The attempts that gave a window, in order of time."""
        if "day" not in usable:  # As 0.2 left them, until the next run.
            lacking = {"row": range(len(usable)), "snr": NO_EVENT, "samples": window.samples}
            self.usable = usable.assign(**lacking, sensor=usable["channel"], day="")

    def of(self, attempts: pd.DataFrame) -> dict[str, list[Window]]:
        """By event, the windows of some of the `usable` attempts."""
        windows: dict[str, list[Window]] = {}
        day = None
        for at in attempts.itertuples():
            if at.day != day:
                samples, outlines = self._read(day := at.day)
            outline = None if np.isnan(outlines[at.row, 0]) else outlines[at.row].astype(np.float32)
            cut = samples[at.row, : at.samples].copy(), at.snr, at.sensor, outline
            windows.setdefault(at.event, []).append(
                Window(at.channel, at.start_s, at.onset_s, *cut)
            )
        return windows

    def measure(self, cache: Path) -> tuple[pd.DataFrame, list[str]]:
        """The `measure_by_channel` of them all, and a hash of each event's first window."""
        recipe = fingerprint(f"{__name__}:StoredWindows.measure") + repr(self._window)
        # All that follows goes through it a column at a time.
        values = np.empty((len(self.usable), len(CHANNEL_NAMES) + 1), np.float32, order="F")
        keys, hashes, start = [], list[str](), 0
        for day, attempts in progress(list(self.usable.groupby("day", sort=False)), "Measuring"):
            rows = pd.util.hash_pandas_object(attempts, index=False).to_numpy().tobytes()
            keys.append(content_hash(f"{recipe}{files_state([self._path(day)])}".encode() + rows))
            if not (kept := cache / f"{keys[-1]}.npz").exists():
                events = self.of(attempts)
                table = measure_by_channel(events, self._window).to_numpy(np.float32)
                firsts = [content_hash(cuts[0].samples.tobytes()) for cuts in events.values()]
                with replacing(kept) as draft:
                    np.savez(draft, values=table, hashes=np.array(firsts, bytes))
            with np.load(kept) as saved:
                values[start : (start := start + len(attempts))] = saved["values"]
                hashes += saved["hashes"].astype(str).tolist()
        _keep_only(cache, keys)
        return channel_table(self.usable[["event", "sensor"]].to_numpy(), values), hashes

    def _path(self, day: str) -> Path:
        return self._record.days_folder / f"{day}.npy" if day else self._record.path("samples")

    def _read(self, day: str) -> tuple[np.ndarray, np.ndarray]:
        rows = np.asarray(np.load(self._path(day), mmap_mode="r"))
        return (rows["samples"], rows["outline"]) if day else (rows, rows[:, :1] * np.nan)


def _reach_s(window: WindowSettings) -> float:
    return _REACH_S + window.length_s + window.pad_s


def _days(events: pd.DataFrame, reach_s: float) -> dict[str, np.ndarray]:
    """The positions of each day's events, by its date. A swarm's day takes several names.

    So does one with events in reach of its end, since only those change when the next day comes.
    """
    numbers, times_s = np.divmod(epoch_seconds(events["time"]), DAY_S)
    is_late, days = times_s + reach_s + SDS_OVERHANG_S > DAY_S, {}
    changes = np.diff(2 * numbers + is_late, prepend=np.nan, append=np.nan)
    edges: list[int] = np.flatnonzero(changes).tolist()
    for start, end in pairwise(edges):
        date = f"{np.datetime64(int(numbers[start]), 'D')}" + ".end" * bool(is_late[start])
        for part, first in enumerate(range(start, end, _EVENTS_IN_A_FILE)):
            name = date + f".{part + 1}" * bool(part)
            days[name] = np.arange(first, min(first + _EVENTS_IN_A_FILE, end))
    return days


def _keys(
    events: pd.DataFrame,
    days: dict[str, np.ndarray],
    archive: Archive,
    recipe: str,
    window: WindowSettings,
) -> Iterator[str]:
    """Of a day's events, those that could end their windows, and the files that they touch."""
    times_s, reach_s = epoch_seconds(events["time"]), _reach_s(window)
    hashes = pd.util.hash_pandas_object(events[_PLACE], index=False).to_numpy()
    files = archive.spans.groupby("file").agg({"start_s": "min", "end_s": "max"})
    stamps = np.array([archive.stamp(file) for file in files.index], np.int64)
    starts_s, ends_s = files.to_numpy(float).T
    for rows in days.values():
        from_s, to_s = times_s[rows[0]] - reach_s, times_s[rows[-1]] + reach_s
        near = np.arange(max(rows[0] - NEIGHBOURS, 0), min(rows[-1] + NEIGHBOURS + 1, len(events)))
        near = near[(times_s[near] > from_s) & (times_s[near] < to_s)]
        parts = hashes[rows], hashes[near], np.sort(stamps[(starts_s < to_s) & (ends_s > from_s)])
        yield content_hash(recipe.encode() + b"".join(part.tobytes() for part in parts))


def _save_day(
    cuts: Sequence[EventCuts], nearest: StationSettings, window: WindowSettings, stem: Path
) -> None:
    """The JSON file comes last, and so marks a day that is whole."""
    layout = [("samples", np.float32, window.samples), ("outline", np.float16, OUTLINE_SIZE)]
    rows, attempts, at = np.zeros(sum(len(cut.windows) for cut in cuts), layout), [], 0
    for cut in cuts:
        for arrival, got in cut.attempts:
            outcome = np.nan, arrival.time_s, str(getattr(got, "reason", "")), np.nan
            place = arrival.sensor.name, 0, -1
            if isinstance(got, Window):
                rows["samples"][at, : len(got.samples)] = got.samples
                rows["outline"][at] = np.nan if got.outline is None else got.outline
                outcome = got.start_s, got.onset_s, "", got.snr
                place, at = (got.sensor, len(got.samples), at), at + 1
            attempts.append((cut.event, arrival.channel, arrival.distance_km, *outcome, *place))
    faults = [(cut.event, *cut.why_left_out(nearest)) for cut in cuts if not cut.windows]
    with replacing(stem.with_suffix(".npy")) as draft:
        np.save(draft, rows)
    write_table(_attempts_table(attempts), stem.with_suffix(".parquet"))
    write_text(json.dumps(faults), stem.with_suffix(".json"))


def _attempts_table(rows: Sequence[tuple[object, ...]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(_ATTEMPT)).astype(_ATTEMPT)


def _copy_if_other(source: Path, target: Path) -> None:
    """Neither DVC nor `measure` reads a file again while its size and date stay."""
    if not target.exists() or not filecmp.cmp(source, target):
        with replacing(target) as draft:
            shutil.copy2(source, draft)


def _keep_only(folder: Path, stems: Iterable[str]) -> None:
    wanted = set(stems)
    folder.mkdir(parents=True, exist_ok=True)
    for file in folder.glob("*"):
        if file.stem not in wanted:
            file.unlink()
