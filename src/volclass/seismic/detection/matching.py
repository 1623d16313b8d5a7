"""Joining detections to a catalogue, so that each event appears once."""

import numpy as np
import pandas as pd

from volclass.seismic.inventory import epoch_seconds

_ERROR_S = 3
"""How far an onset may lie from a catalogue's pick or time."""
# The trigger may have missed P, and the nearest station may be this far from the centre.
_P_KM_S, _S_KM_S, _STATION_KM, _SUMMIT_KM = 5.0, 2.8, 5, 2


def match_detections(catalogue: pd.DataFrame, detected_s: np.ndarray) -> np.ndarray:
    """For each event of the `catalogue`, the position of its detection, or -1.

    `detected_s` are in order.
    """
    origins_s = epoch_seconds(catalogue["time"])
    away_km = catalogue["distance_km"].to_numpy(float)
    below_km = catalogue["depth_km"].fillna(5).to_numpy(float) + _SUMMIT_KM
    due_s = origins_s + np.nan_to_num(np.hypot(away_km, below_km) / _P_KM_S)
    latest_s = origins_s + np.nan_to_num(np.hypot(away_km + _STATION_KM, below_km) / _S_KM_S)
    picks = catalogue["p_picks"].reset_index(drop=True).str.extractall("=([^;]+)")[0]
    first = pd.to_datetime(picks, utc=True, format="ISO8601").groupby(level=0).min()
    due_s[first.index] = epoch_seconds(first)
    from_s, to_s = np.minimum(origins_s, due_s) - _ERROR_S, np.maximum(latest_s, due_s) + _ERROR_S
    return pair_times(due_s, detected_s, from_s, to_s)


def pair_times(
    due_s: np.ndarray, ordered_s: np.ndarray, from_s: np.ndarray, to_s: np.ndarray
) -> np.ndarray:
    """For each of `due_s`, the position of one of `ordered_s` in its range, or -1.

    None is shared, and the closest pairs are made first.
    """
    lows, highs = np.searchsorted(ordered_s, from_s), np.searchsorted(ordered_s, to_s)
    pairs = sorted(
        (abs(ordered_s[at] - due_s[event]), event, at)
        for event in range(len(due_s))
        for at in range(lows[event], highs[event])
    )
    matches, taken = np.full(len(due_s), -1), set()
    for _, event, at in pairs:
        if matches[event] < 0 and at not in taken:
            matches[event] = at
            taken.add(at)
    return matches


def with_detections(catalogue: pd.DataFrame | None, detected: pd.DataFrame) -> pd.DataFrame:
    """Oldest first. A catalogued event keeps its id, time, place and picks, and gains the rest.

    `automatic_picks` marks the events whose picks are the detector's. `onset` is its time.
    """
    unknown = dict.fromkeys(
        ["latitude", "longitude", "depth_km", "magnitude", "distance_km"], np.nan
    )
    detected = detected.assign(onset=detected["time"])
    as_listed = detected.assign(**unknown, label="", type="", automatic_picks=True)
    if catalogue is None:
        return as_listed
    catalogue = catalogue.reset_index(drop=True)
    matches = match_detections(catalogue, epoch_seconds(detected["time"]))
    own = detected.reindex(matches).set_axis(catalogue.index)
    listed = catalogue.join(own.drop(columns=catalogue.columns, errors="ignore"))
    listed["automatic_picks"] = listed["p_picks"].eq("") | listed.get("automatic_picks", False)
    listed["p_picks"] = listed["p_picks"].mask(listed["automatic_picks"], own["p_picks"])
    others = as_listed.drop(matches[matches >= 0])
    others = others[~others["event"].isin(catalogue["event"])]
    events = pd.concat([listed.assign(found_by="catalogue"), others])
    text = events.select_dtypes("str").columns
    events = events.fillna(dict.fromkeys(text, "")).assign(clipped=events["clipped"].eq(True))
    return events.sort_values(["time", "event"], ignore_index=True)
