"""A data set in SeisBench's format: metadata.csv and waveforms.hdf5, or a pair for each chunk.

SeisBench's own reader imports PyTorch, and writes to the user's home.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import content_hash

if TYPE_CHECKING:
    from obspy import Stream, Trace

_LABELS = ["source_type", "source_label", "source_class", "label", "trace_category"]
_CODES = {
    "network": "station_network_code",
    "station": "station_code",
    "location": "station_location_code",
}
_P_SAMPLE = re.compile(r"trace_[Pp][1gn]?_arrival_sample")
# VCSEIS keeps each class in chunks of its own, and spells `source_type` differently by region.
_VCSEIS = {
    **dict.fromkeys(["_ak_lp", "_hw12t21_lp", "_ncedc_lp", "_cascade_lp"], "LP"),
    **dict.fromkeys(["_ak_rg", "_hw12t21_rg", "_ncedc_vt", "_cascade_vt"], "VT"),
}
_MOST_STATIONS = 3
_BEFORE_S, _AFTER_S = 10, 120
_MOST_SAMPLES = 10_000_000


@dataclass(frozen=True)
class SeisBenchData:
    """An event is the traces that share a `source_id`, at its three nearest stations."""

    events: pd.DataFrame
    traces: pd.DataFrame
    """By event, in order."""

    @classmethod
    def find(cls, folder: Path) -> Self | None:
        names = sorted(folder.glob("waveforms*.hdf5"))
        if not (chunks := [path.stem.removeprefix("waveforms") for path in names]):
            return None
        traces = pd.concat([_chunk(folder, chunk) for chunk in chunks], ignore_index=True)
        column = next((c for c in _LABELS if c in traces and traces[c].nunique() > 1), None)
        own = traces[column].fillna("") if column else ""
        traces["class"] = traces["chunk"].map(_VCSEIS).fillna(own).astype(str)
        traces = traces.sort_values(["event", "remoteness"]).groupby("event").head(_MOST_STATIONS)
        by_event = traces.groupby("event")
        labels = by_event["class"].first().where(by_event["class"].nunique() == 1, "")
        events = pd.DataFrame({"label": labels, "time": by_event["time"].min()})
        return cls(events, traces.set_index("event"))

    def source(self, event: str) -> "Stream":
        from obspy import Stream

        rows = self.traces.loc[event:event].to_dict("records")
        return Stream([trace for at, row in enumerate(rows) for trace in _traces(row, at)])

    def content(self, event: str) -> str:
        try:
            parts = [
                (t.id, t.stats.delta, content_hash(t.data.tobytes())) for t in self.source(event)
            ]
        except InputError:
            parts = []
        return content_hash(repr(parts or event).encode())


def _chunk(folder: Path, chunk: str) -> pd.DataFrame:
    """The metadata of a chunk's traces, with what its HDF5 file says of them all."""
    import h5py

    listing, file = folder / f"metadata{chunk}.csv", folder / f"waveforms{chunk}.hdf5"
    try:
        table = pd.read_csv(listing, dtype=str, keep_default_na=False, na_values=[""])
        with h5py.File(file) as store:
            stated = {key: _text(value[()]) for key, value in store.get("data_format", {}).items()}
    except (OSError, ValueError) as error:
        raise InputError(f"{listing} and {file.name} cannot be read: {error}") from None

    def column(name: str) -> pd.Series:
        return table.get(name, pd.Series(None, table.index, str))

    def numbers(name: str) -> pd.Series:
        return pd.to_numeric(column(name), errors="coerce").astype(float)

    def times(name: str) -> pd.Series:
        return pd.to_datetime(column(name), utc=True, format="ISO8601", errors="coerce")

    rate_hz = numbers("trace_sampling_rate_hz").fillna(1 / numbers("trace_dt_s"))
    rate_hz = rate_hz.fillna(pd.to_numeric(stated.get("sampling_rate", np.nan), errors="coerce"))
    if "trace_name" not in table or (len(table) and not rate_hz.gt(0).any()):
        raise InputError(f"{listing} gives no trace_name, or no trace_sampling_rate_hz.")
    picks = [numbers(name) for name in table if _P_SAMPLE.fullmatch(str(name))]
    pick_s = pd.concat([numbers(""), *picks], axis=1).min(axis=1) / rate_hz
    start = times("trace_start_time")
    onset = start + pd.to_timedelta(pick_s.where(pick_s.abs() < 1e6).fillna(0), "s")
    own_name = column("trace_name_original").fillna(table["trace_name"])
    prefix = f"{chunk.strip('_')}/" * bool(chunk)
    return pd.DataFrame(
        {
            "event": prefix + column("source_id").fillna(own_name).astype(str),
            "chunk": chunk,
            "file": str(file),
            "name": table["trace_name"].fillna(""),
            **{code: column(name).fillna("") for code, name in _CODES.items()},
            "channel": column("trace_channel").fillna(column("station_channel_code")).fillna("HH"),
            "components": column("trace_component_order").fillna(stated.get("component_order", "")),
            "dimensions": stated.get("dimension_order", "CW"),
            "measurement": stated.get("measurement", "velocity"),
            "rate_hz": rate_hz,
            "pick_s": pick_s,
            "start": start,
            "time": times("source_origin_time").fillna(onset),
            "remoteness": (onset - onset.min()).dt.total_seconds().where(pick_s.notna()),
            **{name: table[name] for name in _LABELS if name in table},
        }
    )


def _text(value: Any) -> str:
    parts = np.atleast_1d(value).tolist()
    return "".join(part.decode() if isinstance(part, bytes) else str(part) for part in parts)


def _traces(row: dict[Any, Any], place: int) -> Iterator["Trace"]:
    """Each component that was recorded, from shortly before its P pick."""
    from obspy import Trace, UTCDateTime

    samples, rate_hz = _samples(row), row["rate_hz"]
    components = row["components"] or "Z"
    if len(components) != len(samples) or not 0 < rate_hz < 1e6:
        raise InputError(f"{row['name']} has no sampling rate, or no order for its components.")
    pick_s = row["pick_s"] if 0 <= row["pick_s"] * rate_hz < samples.shape[1] else np.nan
    start_s = row["start"].timestamp() if pd.notna(row["start"]) else -np.nan_to_num(pick_s)
    band = row["channel"][:2].ljust(2, "H")
    band = band[0] + "N" if row["measurement"] == "acceleration" else band
    # A spreadsheet, or pandas, turns the location 00 into 0.0.
    location = re.sub(r"^(\d+)\.0$", r"\1", row["location"]).replace("--", "")
    codes = {"network": row["network"], "station": row["station"] or f"S{place + 1}"}
    for component, data in zip(components, samples, strict=True):
        # One value fills out what was not recorded.
        if not len(moves := np.flatnonzero(np.diff(data))):
            continue
        first, last = moves[0] + (moves[0] > 0), moves[-1] + 1 + (moves[-1] == len(data) - 2)
        if not np.isnan(pick_s):
            first = max(first, round((pick_s - _BEFORE_S) * rate_hz))
            last = min(last, round((pick_s + _AFTER_S) * rate_hz))
        if row["measurement"] == "displacement":
            data = np.gradient(data) * rate_hz
        header = codes | {"location": location and location.zfill(2), "channel": band + component}
        header |= {"sampling_rate": rate_hz, "starttime": UTCDateTime(start_s + first / rate_hz)}
        yield Trace(data[first:last].copy(), header)


def _samples(row: dict[Any, Any]) -> np.ndarray:
    """By component and time. A name such as bucket0$7,:3,:6000 is a part of a larger array."""
    import h5py

    block, _, place = row["name"].partition("$")
    try:
        where = tuple(
            slice(*(int(end) if end.strip() else None for end in part.split(":")))
            if ":" in part
            else int(part)
            for part in filter(None, place.split(","))
        )
        with h5py.File(row["file"]) as store:
            if max((stored := store["data"][block]).shape) > _MOST_SAMPLES:
                raise ValueError(f"it is over {_MOST_SAMPLES:,} samples long")
            samples = np.asarray(stored[where], float)
    except (OSError, KeyError, ValueError, IndexError, TypeError, AttributeError) as error:
        raise InputError(f"{row['name']} cannot be read from {row['file']}: {error}") from None
    if samples.ndim not in (1, 2):
        raise InputError(f"{row['name']} is not an array of components and samples.")
    return np.atleast_2d(samples.T if row["dimensions"] == "WC" else samples)
