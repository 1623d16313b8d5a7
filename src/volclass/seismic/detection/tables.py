"""The detector's records as the tables of an `Activity`."""

import time

import numpy as np
import pandas as pd

from volclass.seismic.activity import (
    COUNTS,
    EVENT_COLUMNS,
    RSAM_BANDS_HZ,
    VELOCITY,
    Activity,
    frequency_types,
)
from volclass.seismic.detection.bands import HOUR_S
from volclass.seismic.inventory import station_of


def event_ids(times_s: np.ndarray) -> pd.Index:
    """Events are seconds apart, so the second of the onset names one.

    >>> event_ids(np.array([1237569751.9])).tolist()
    ['20090320T172231']
    """
    text = np.datetime_as_string(times_s.astype("datetime64[s]"))
    return pd.Index(text, str).str.replace("[-:]", "", regex=True)


def event_table(events: np.ndarray, families: np.ndarray) -> pd.DataFrame:
    """`EVENT_COLUMNS`, and `p_picks` as a catalogue has them, the clearest station first."""
    index = pd.Series(events["frequency_index"].astype(float).round(2))
    onsets = np.datetime_as_string(
        (np.nan_to_num(events["onsets_s"]) * 1e3).round().astype("M8[ms]")
    )
    stations = {name: station_of(name.decode()) for name in np.unique(events["channels"]) if name}
    table = {
        "event": event_ids(events["time_s"]),
        "time": _times(events["time_s"]),
        "duration_s": events["duration_s"].astype(float).round(1),
        "stations": events["stations"],
        "amplitude": _significant(events["amplitude"]),
        "amplitude_unit": np.where(events["calibrated"], VELOCITY, COUNTS),
        "frequency_index": index,
        "frequency_type": frequency_types(index),
        "family": families,
        "amplitude_channel": np.strings.decode(events["amplitude_channel"]),
        "clipped": events["clipped"],
        "found_by": np.where(events["template"] == b"", "trigger", "template"),
        "p_picks": [
            ";".join(
                f"{stations[name]}={at}+00:00" for name, at in zip(*picks, strict=True) if name
            )
            for picks in zip(events["channels"].tolist(), onsets.tolist(), strict=True)
        ],
    }
    return pd.DataFrame(table).astype(EVENT_COLUMNS | {"p_picks": str})


def latest_hour(hours: np.ndarray) -> int:
    """Apart from any that a wrong clock has put in the future.

    >>> latest_hour(np.array([343_750, 343_751, 9_000_000]))
    343751
    """
    return int(hours[hours < time.time() / HOUR_S + 24].max(initial=0))


def rsam_table(minutes: np.ndarray, minutes_for_days: float) -> pd.DataFrame:
    """`RSAM_COLUMNS`. Each row is stamped with the start of its minute, or of its hour."""
    hours, means = minutes["hour"], minutes["mean"]
    seen = np.isfinite(means).any(axis=1)
    recent = hours > latest_hour(hours) - 24 * minutes_for_days
    (old,), (rows, columns) = (
        (~recent & seen.any(axis=1)).nonzero(),
        (seen & recent[:, None]).nonzero(),
    )
    with np.errstate(invalid="ignore"):
        hourly = np.nansum(means[old], axis=2) / np.isfinite(means[old]).sum(axis=2)
    values, rows = np.concatenate([hourly, means[rows, :, columns]]), np.concatenate([old, rows])
    starts = 60 * hours[rows] + np.concatenate([0 * old, columns])
    order = starts.argsort(kind="stable")
    channels = pd.array(np.strings.decode(minutes["channel"]), str)
    return pd.DataFrame(
        {
            "time": _times(60.0 * starts[order]),
            "channel": channels[rows[order]],
            **dict(zip(RSAM_BANDS_HZ, _significant(values[order]).T, strict=True)),
            "unit": pd.array([COUNTS, VELOCITY], str)[
                minutes["calibrated"][rows[order]].view("u1")
            ],
        }
    )


def span_table(spans: np.ndarray) -> pd.DataFrame:
    """`SPAN_COLUMNS`, joined across the hours."""
    spans = spans[np.lexsort([spans["start_s"], spans["channel"]])]
    begins = np.ones(len(spans), bool)
    begins[1:] = spans["start_s"][1:] != spans["end_s"][:-1]
    begins[1:] |= spans["channel"][1:] != spans["channel"][:-1]
    return pd.DataFrame(
        {
            "channel": pd.array(np.strings.decode(spans["channel"][begins]), str),
            "start": _times(spans["start_s"][begins]),
            "end": _times(spans["end_s"][np.roll(begins, -1)]),
        }
    )


def summarise(activity: Activity) -> str:
    """A few lines on what was found."""
    events, spans = activity.events, activity.spans
    stations = ", ".join(sorted(set(map(station_of, spans["channel"]))))
    period = f"{spans['start'].min():%Y-%m-%d %H:%M} to {spans['end'].max():%Y-%m-%d %H:%M} UTC"
    lines = [f"Events: {len(events):,}, at {stations}, from {period}."]
    column, title = "frequency_type", "Provisional types, by frequency"
    if activity.classes:
        column, title = "label", "Classes"
    if len(events):
        counts = events[column].replace("", "unknown").value_counts()
        lines.append(f"{title}: {', '.join(f'{n:,} {kind}' for kind, n in counts.items())}.")
    sizes = events["family"][events["family"] != ""].value_counts()
    if len(sizes := sizes[sizes > 1]):
        lines.append(f"Families: {len(sizes):,}, the largest of {sizes.max():,} events.")
    if len(activity.tremor):
        minutes = (activity.tremor["end"] - activity.tremor["start"]).sum().total_seconds() / 60
        lines.append(f"Episodes of tremor: {len(activity.tremor):,}, {minutes:,.0f} min in all.")
    return "\n".join(lines)


def _times(seconds: np.ndarray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex((seconds * 1e3).round().astype("M8[ms]"), tz="UTC").as_unit("us")


def _significant(values: np.ndarray) -> np.ndarray:
    """To four digits."""
    values = values.astype(float)
    scale = 10 ** (3 - np.floor(np.log10(values.clip(1e-30))))
    return (values * scale).round() / scale
