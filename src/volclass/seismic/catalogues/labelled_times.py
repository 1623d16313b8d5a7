"""Giving a catalogue's events, or detections, the classes of a list of labelled times."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from volclass.core.errors import InputError
from volclass.seismic.catalogues.classes import named_classes
from volclass.seismic.catalogues.reading import (
    catalogue_name,
    ids_from_times,
    read_catalogue,
    without_repeats,
)
from volclass.seismic.inventory import epoch_seconds
from volclass.seismic.xml_files import CatalogueSource

log = logging.getLogger(__name__)

TOLERANCE_S = 4
"""A click on a helicorder, an origin and an onset lie this close, past their usual lag."""
_MOST_LAG_S = 30
_LEAST_FOR_A_LAG = 5
_MOST_HOURS_OFF = 14


def with_labelled_times(
    events: pd.DataFrame,
    sources: "Sequence[CatalogueSource]",
    classes: Mapping[str, str] | None = None,
    key: str = "`classes` in params.yaml",
    timezone: str | None = None,
) -> pd.DataFrame:
    """`events`, with the `label` of each that a source lists. The last source has the last word."""
    labels = events["label"].copy()
    for source in sources:
        name = catalogue_name([source])
        listed = read_catalogue(source, timezone=timezone, wants_labels=True)
        # Only an id of the list's own makes a row a revision, and not a second opinion.
        if listed["event"].ne(ids_from_times(listed["time"])).any():
            listed = without_repeats(listed)
        if listed["label"].eq("").all():
            raise InputError(f"{name} has no classes. In a table, head their column `label`.")
        listed["label"] = named_classes(listed["label"], classes or {}, key, name)
        listed = listed[listed["label"].ne("") & listed["time"].notna()]
        times_s, event_s = _seconds(listed), _seconds(events)
        found, lag_s = nearest_events(times_s, event_s)
        # In a swarm, some wrong times meet an event by chance.
        if 2 * (unmatched := (found < 0).sum()) > len(found) and (why := _fault(times_s, event_s)):
            raise InputError(f"Most times in {name} match no event. {why}")
        given = listed["label"][found >= 0].groupby(events.index[found[found >= 0]])
        agreed = given.first()[given.nunique() == 1]
        labels[agreed.index] = agreed
        notes = [f"{name} labels {len(agreed):,} of {len(events):,} events."]
        if abs(lag_s) >= 1:
            side = "after" if lag_s > 0 else "before"
            notes.append(f"Its times are about {abs(lag_s):.0f} s {side} theirs.")
        if unmatched:
            notes.append(
                f"{unmatched:,} of its times are not within {TOLERANCE_S} s of an event, such as "
                f"{listed['time'][found < 0].iloc[0]:%Y-%m-%d %H:%M:%S} UTC."
            )
        if torn := given.ngroups - len(agreed):
            notes.append(f"{torn:,} events got two classes from it, so neither was used.")
        (log.warning if unmatched or torn else log.info)(" ".join(notes))
    return events.assign(label=labels)


def nearest_events(times_s: np.ndarray, event_s: np.ndarray) -> tuple[np.ndarray, float]:
    """The position of each time's event, or -1; and the times' usual lag behind the events.

    An onset is later than an origin, and a triggered file begins earlier. In a swarm, the nearest
    event is the right one only once that lag has been taken off.

    >>> origins = np.array([0, 9, 50, 57, 130, 200.0])
    >>> nearest_events(np.array([6, 15, 56, 63, 136, 170.0]), origins)
    (array([ 0,  1,  2,  3,  4, -1]), 6.0)
    """
    if not len(times_s) or not len(event_s):
        return np.full(len(times_s), -1), 0
    order = np.argsort(event_s, kind="stable")
    lag_s = _usual_lag(times_s, event_s[order])
    nearest, gaps_s = _nearest(times_s - lag_s, event_s[order])
    return np.where(np.abs(gaps_s) <= TOLERANCE_S, order[nearest], -1), lag_s


def _seconds(events: pd.DataFrame) -> np.ndarray:
    """An unlocated event's first pick tells more than its time, which may be its file's start."""
    times = events["time"]
    if "p_picks" in events:
        # The detector's first pick may be noise, which its time is not.
        automatic = np.asarray(events.get("automatic_picks", False), bool)
        by_hand = events["p_picks"][events["latitude"].isna() & ~automatic]
        picks = by_hand.fillna("").str.extractall("=([^;]+)")
        times = times.copy()
        times.update(pd.to_datetime(picks[0], utc=True).groupby(level=0).min())
    return epoch_seconds(times)


def _nearest(times_s: np.ndarray, ordered_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    nearest = np.searchsorted((ordered_s[1:] + ordered_s[:-1]) / 2, times_s)
    return nearest, times_s - ordered_s[nearest]


def _closeness(times_s: np.ndarray, ordered_s: np.ndarray) -> float:
    """About how many of the times are those of events. A near miss counts in part."""
    return float((1 - np.abs(_nearest(times_s, ordered_s)[1]) / TOLERANCE_S).clip(0).sum())


def _usual_lag(times_s: np.ndarray, ordered_s: np.ndarray) -> float:
    """The lag that brings the lists closest, if it stands out from those that chance would give."""
    lags_s = np.array(sorted(np.arange(-_MOST_LAG_S, _MOST_LAG_S + 0.1, 0.5), key=abs))
    merits = np.array([_closeness(times_s - lag_s, ordered_s) for lag_s in lags_s])
    by_chance = np.median(merits)
    stands_out = merits.max() >= max(_LEAST_FOR_A_LAG, by_chance + 3 * np.sqrt(by_chance) - 1)
    return float(lags_s[merits.argmax()]) if stands_out else 0


def _fault(times_s: np.ndarray, event_s: np.ndarray) -> str:
    """What is wrong with all of a list's times, if that can be told."""
    if len(times_s) < _LEAST_FOR_A_LAG or not len(event_s):
        return ""
    ordered_s = np.sort(event_s)
    for hours in np.arange(-_MOST_HOURS_OFF, _MOST_HOURS_OFF + 0.1, 0.5):
        gaps_s = _nearest(times_s + 3600 * hours, ordered_s)[1]
        if hours and np.mean(np.abs(gaps_s) <= TOLERANCE_S) > 0.5:
            return (
                f"They would match {hours:+g} h later. Is one list in local time? Name its zone "
                "with --timezone (`timezone` in params.yaml), or in a heading: time (UTC-5)."
            )
    if (times_s % 60).any():
        return ""
    return "They are to the minute only. A spreadsheet drops seconds unless its cells show them."
