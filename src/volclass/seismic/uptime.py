"""How much of each day a station was recording."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from volclass.seismic.archive import DAY_S
from volclass.seismic.channels import station_of

# An archive that is mostly in stretches shorter than this holds triggers, not continuous data.
_CONTINUOUS_S = 1200


def daily_uptime(spans: pd.DataFrame, attempts: pd.DataFrame, days: Sequence[int]) -> pd.DataFrame:
    """`day, station, uptime, measure`, for `days` counted from 1970.

    From continuous data `uptime` is the share of the day that was recorded (`measure` is "time").
    From triggered data it is the share of the day's events that the station was tried for and had
    data of ("events"). `attempts` has `channel`, `onset_s` and `recorded`.
    """
    lengths_s = spans["end_s"] - spans["start_s"]
    if lengths_s[lengths_s >= _CONTINUOUS_S].sum() > lengths_s.sum() / 2:
        edges_s = DAY_S * np.append(days, days[-1] + 1)
        shares = [
            pd.DataFrame({"day": days, "station": station, "uptime": _covered(own, edges_s)})
            for station, own in spans.groupby(spans["channel"].map(station_of))
        ]
        uptime = pd.concat(shares).assign(measure="time")
    else:
        tried = attempts.assign(
            day=attempts["onset_s"] // DAY_S, station=attempts["channel"].map(station_of)
        )
        recorded = tried.groupby(["day", "station", "event"])["recorded"].any()
        by_day = recorded.groupby(["day", "station"]).mean()
        uptime = by_day.rename("uptime").reset_index().assign(measure="events")
    return uptime.assign(day=pd.to_datetime(uptime["day"].astype(int), unit="D", utc=True))


def _covered(spans: pd.DataFrame, edges_s: np.ndarray) -> np.ndarray:
    """The share of each interval that the spans cover, counting overlaps once."""
    starts_s, ends_s = spans.sort_values("start_s")[["start_s", "end_s"]].to_numpy().T
    ends_s = np.maximum.accumulate(ends_s)
    starts_s = np.maximum(starts_s, np.append(-np.inf, ends_s[:-1]))
    total_s = np.cumsum(ends_s - starts_s)
    corners_s = np.column_stack([starts_s, ends_s]).ravel()
    so_far_s = np.column_stack([total_s - (ends_s - starts_s), total_s]).ravel()
    return np.diff(np.interp(edges_s, corners_s, so_far_s)) / np.diff(edges_s)
