"""Cutting a catalogue's events out of an archive, at the nearest stations that recorded them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain, pairwise
from math import inf, isnan
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from volclass.core.parallel import spread
from volclass.seismic.archive import Archive
from volclass.seismic.faults import Reason, UnusableError, check_rate
from volclass.seismic.filters import unbroken_run
from volclass.seismic.inventory import (
    Epoch,
    Inventory,
    Sensor,
    epoch_seconds,
    is_last_resort,
    station_of,
)
from volclass.seismic.onset import NO_EVENT, pick_near
from volclass.seismic.recordings import Header, Recording
from volclass.seismic.scales import LEAD_S, SECONDS
from volclass.seismic.seismicity import distance_km
from volclass.seismic.settings import CURRENT, Preprocessing, StationSettings, WindowSettings
from volclass.seismic.windows import Window, cut_window, horizontals_of, with_outline

# How far an onset may lie from its estimate: a located event's, and a trigger's.
_ORIGIN_ERROR_S = 1.5
_TRAVEL_ERROR_SHARE = 0.3
_TRIGGER_ERROR_S = 3.0
# S takes 1.75 times as long as P, and longer through rock that is slower than was assumed.
_LATEST_S_LAG_SHARE = 1.3
# Nearer than this, two rows of a catalogue are two solutions for one event.
_SAME_EVENT_S = 0.5
_EVENTS_AT_ONCE = 2000
NEIGHBOURS = 3
"""How many events either side may arrive next to an event, though their origins are not."""
EVENTS_IN_A_RUN = 3000
_NOWHERE = pd.DataFrame(np.nan, [0], ["latitude", "longitude", "elevation_m"]).assign(
    **dict.fromkeys(["start", "end"], pd.to_datetime([None], utc=True))
)
_RANKS = {Reason.OVERLAPPED: -1, Reason.NO_EVENT: 1, Reason.NO_DATA: 2}


@dataclass(frozen=True)
class Arrival:
    """When P is due at a channel. A tolerance of 0 marks the catalogue's own pick."""

    channel: str
    distance_km: float
    time_s: float
    tolerance_s: float
    travel_s: float
    sensor: Sensor
    previous_s: float = -inf
    next_s: float = inf
    """When the catalogue's events before and after it are due at that channel."""


_Result = Window | UnusableError


@dataclass(frozen=True)
class EventCuts:
    """What became of each channel that was tried for an event, the nearest first."""

    event: str
    attempts: Sequence[tuple[Arrival, _Result]]

    @property
    def windows(self) -> list[Window]:
        return [result for _, result in self.attempts if isinstance(result, Window)]

    @property
    def faults(self) -> list[UnusableError]:
        return [result for _, result in self.attempts if isinstance(result, UnusableError)]

    def why_left_out(self, nearest: StationSettings) -> tuple[Reason, str]:
        """The fault of the nearest channel that had any data, and the faults of all."""
        if not (faults := self.faults):
            return Reason.NO_STATION, (
                f"No station within {nearest.max_distance_km:g} km was in service with a "
                "vertical velocity channel among the waveforms. nearest.max_distance_km in "
                "params.yaml sets that limit."
            )
        reason = min(faults, key=lambda fault: _RANKS.get(fault.reason, 0)).reason
        limit = (
            f" No other station within nearest.max_distance_km, {nearest.max_distance_km:g} km, "
            "had usable data."
        )
        tried_all = reason is not Reason.OVERLAPPED and not isnan(self.attempts[0][0].distance_km)
        return reason, " ".join(fault.detail for fault in faults) + limit * tried_all


def cut_events(
    events: pd.DataFrame,
    inventory: Inventory,
    archive: Archive,
    centre: tuple[float, float] | None,
    nearest: StationSettings,
    window: WindowSettings,
    steps: Preprocessing = CURRENT,
    only: np.ndarray | None = None,
) -> list[EventCuts]:
    """Cut `events`, which are in order of time, at the nearest stations that have usable data.

    The `inventory` may have no stations, or no places for them. With `only` some positions in
    `events`, the others serve to end the windows of those.
    """
    nearest = nearest.model_copy(update={"max_distance_km": steps.reach_km(nearest)})
    epochs, _ = measured_epochs(inventory, archive.channels, steps)
    verticals = set(epochs["channel"])
    sideways = {name for vertical in verticals for name in horizontals_of(vertical)}
    archive.keep(verticals | sideways if steps.long_scales else verticals)

    def cut_one(arrival: Arrival, candidates: int) -> _Result:
        try:
            cut = cut_event_at(archive, arrival, window, steps, min(candidates, nearest.count) > 1)
        except UnusableError as fault:
            return fault.with_traceback(None)
        return _outlined(cut, archive, inventory, window, steps) if steps.long_scales else cut

    def cut_run(run: tuple[pd.DataFrame, np.ndarray]) -> tuple[list[EventCuts], dict, dict]:
        around, own = run
        arrivals = list(expected_arrivals(around, epochs, centre, nearest))
        if steps.separates_events:
            arrivals = _with_neighbours(arrivals, window)
        attempts = _in_rounds([arrivals[at] for at in own], nearest.count, archive, cut_one)
        attempts = list(map(_without_stand_ins, attempts)) if steps.weights_stations else attempts
        cuts = list(map(EventCuts, around["event"].iloc[own].to_list(), attempts))
        # On a cluster this is a copy of the archive, so what it has found out must come back.
        return cuts, archive.problems, archive.seen

    positions, runs = np.arange(len(events)) if only is None else only, []
    for at in range(0, len(positions), EVENTS_IN_A_RUN):
        own = positions[at : at + EVENTS_IN_A_RUN]
        around = np.unique(
            (own[:, None] + np.arange(-NEIGHBOURS, NEIGHBOURS + 1)).clip(0, len(events) - 1)
        )
        runs.append((events.iloc[around], np.searchsorted(around, own)))
    everything = []
    for cuts, problems, seen in spread(cut_run, runs, "Cutting windows", "one"):
        everything += cuts
        archive.problems |= problems
        archive.seen |= seen
    return everything


def measured_epochs(
    inventory: Inventory, channels: Mapping[str, Header], steps: Preprocessing = CURRENT
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The epochs in which `channels` are to be measured, and why any channel has none.

    Whole ids replace the `channel` column, and `sensor` is added.
    """
    found, passed_over, stations = [], {}, inventory.stations
    for channel, header in channels.items():
        reasons, always = [], [Epoch(0, -inf, inf, inventory.sensor_at(channel, 0))]
        for epoch in always if stations is None else inventory.epochs_of(channel):
            sensor = epoch.sensor.given(header)
            reasons.append(inventory.why_passed_over(channel, sensor, steps))
            if not reasons[-1]:
                last_resort = steps.uses_metadata and is_last_resort(channel, sensor.response)
                slow = channel[-3] not in "HECDFG"
                found.append(((last_resort, slow, channel), epoch.row, channel, epoch.sensor))
        if all(reasons):
            passed_over[channel] = reasons[-1] if reasons else "not among the stations"
    found.sort(key=lambda one: one[0])
    table = pd.DataFrame(found, columns=["order", "row", "channel", "sensor"])
    epochs = (_NOWHERE if stations is None else stations).iloc[table["row"]].reset_index(drop=True)
    return epochs.assign(channel=table["channel"], sensor=table["sensor"]), passed_over


def expected_arrivals(
    events: pd.DataFrame,
    epochs: pd.DataFrame,
    centre: tuple[float, float] | None,
    nearest: StationSettings,
) -> Iterator[list[Arrival]]:
    """For each event, the channels in range and in service, the nearest first.

    An event without a location is put at the `centre`. Its onset is its first pick or else its
    time, and the stations that have picks come first, in their order.
    """
    latitude, longitude = centre or (np.nan, np.nan)
    channels, sensors = epochs["channel"].to_list(), epochs["sensor"].to_list()
    places = epochs["latitude"].to_numpy(), epochs["longitude"].to_numpy()
    opened_s, closed_s = epoch_seconds(epochs["start"]), epoch_seconds(epochs["end"])
    for start in range(0, len(events), _EVENTS_AT_ONCE):
        some = events.iloc[start : start + _EVENTS_AT_ONCE]
        located = some[["latitude"]].notna().to_numpy()
        filled = some.fillna({"latitude": latitude, "longitude": longitude, "depth_km": 0})
        away_km = distance_km(filled[["latitude"]], filled[["longitude"]], *places)
        below_km = filled[["depth_km"]].to_numpy() + epochs["elevation_m"].to_numpy() / 1000
        located = located & ~np.isnan(away_km)
        travel_s = np.where(located, np.hypot(away_km, below_km) / nearest.p_velocity_km_s, 0)
        error_s = np.where(
            located, _ORIGIN_ERROR_S + _TRAVEL_ERROR_SHARE * travel_s, _TRIGGER_ERROR_S
        )
        origin_s = epoch_seconds(some["time"])[:, None]
        usable = (
            ~(away_km > nearest.max_distance_km) & ~(origin_s < opened_s) & ~(origin_s >= closed_s)
        )
        values = np.stack([away_km, origin_s + travel_s, error_s, travel_s], axis=-1)
        for row, picks in enumerate(some["p_picks"].to_list()):
            order = away_km[row].argsort(kind="stable")
            found = {
                channels[i]: (*values[row, i].tolist(), sensors[i])
                for i in order[usable[row, order]]
            }
            yield _arrivals(found, picks, located[row].any())


def cut_event_at(
    archive: Archive,
    arrival: Arrival,
    window: WindowSettings,
    steps: Preprocessing = CURRENT,
    with_snr: bool = False,
) -> Window:
    """One channel's window, or `UnusableError`."""
    span = arrival.channel, *needed_span_s(arrival, window)
    if (recording := archive.read(*span)) is None:
        raise archive.why_empty(*span)
    recording = arrival.sensor.to_velocity(recording, steps)
    check_rate(recording, window)
    onset_s = arrival.time_s
    first, last = unbroken_run(recording.samples, recording.index(onset_s))
    if arrival.tolerance_s and last - first > recording.rate_hz * window.length_s / 2:
        between_s = (arrival.previous_s + onset_s) / 2, (onset_s + arrival.next_s) / 2
        found_s = pick_near(
            recording, first, last, window, onset_s, arrival.tolerance_s, steps, between_s
        )
        onset_s = found_s or onset_s
    # The next event comes by much the same path, so its estimate is as far out as this one's.
    next_s = arrival.next_s + onset_s - arrival.time_s
    s_until_s = onset_s + _ORIGIN_ERROR_S + _LATEST_S_LAG_SHARE * arrival.travel_s
    place = arrival.sensor.name, onset_s - window.before_s, window.length_s, onset_s
    return cut_window(recording, *place, window, steps, with_snr, next_s, s_until_s)


def needed_span_s(arrival: Arrival, window: WindowSettings) -> tuple[float, float]:
    """The times that picking, filtering and cutting may touch."""
    start_s = arrival.time_s - window.before_s
    margin_s = arrival.tolerance_s + window.pad_s
    return start_s - margin_s, start_s + window.length_s + margin_s


def _in_rounds(
    events: Sequence[Sequence[Arrival]],
    count: int,
    archive: Archive,
    cut: Callable[[Arrival, int], _Result],
) -> list[list[tuple[Arrival, _Result]]]:
    """Each event's attempts. They are made file by file, so that few are in memory at a time."""
    results: list[dict[int, _Result]] = [{} for _ in events]
    waiting: Iterable[int] = range(len(events))
    while waiting:
        by_file = defaultdict(list)
        for event in waiting:
            arrivals, made = events[event], results[event]
            for at in _to_try(arrivals, made, count):
                if at in made:
                    continue
                if files := archive.files(arrivals[at].channel, *[arrivals[at].time_s] * 2):
                    by_file[files[-1]].append((event, at))
                else:
                    made[at] = cut(arrivals[at], len(arrivals))
        for event, at in chain.from_iterable(by_file.values()):
            results[event][at] = cut(events[event][at], len(events[event]))
        waiting = sorted({event for event, _ in chain.from_iterable(by_file.values())})
    return [
        [(arrivals[at], made[at]) for at in _to_try(arrivals, made, count)]
        for arrivals, made in zip(events, results, strict=True)
    ]


def _without_stand_ins(attempts: list[tuple[Arrival, _Result]]) -> list[tuple[Arrival, _Result]]:
    """Stations that show only noise say nothing of an event that clipped a nearer one."""
    windows = [got for _, got in attempts if isinstance(got, Window)]
    is_clipped = any(getattr(got, "reason", None) is Reason.CLIPPED for _, got in attempts)
    if not is_clipped or any(cut.snr != NO_EVENT for cut in windows):
        return attempts
    return [
        (arrival, UnusableError(Reason.NO_EVENT, f"{arrival.channel} shows only noise."))
        if isinstance(got, Window)
        else (arrival, got)
        for arrival, got in attempts
    ]


def _to_try(arrivals: Sequence[Arrival], made: Mapping[int, _Result], count: int) -> Iterator[int]:
    """Places in `arrivals`, until `count` stations have a window or may yet give one."""
    used: set[str] = set()
    for at, arrival in enumerate(arrivals):
        if (station := station_of(arrival.channel)) in used:
            continue
        yield at
        reason = getattr(made.get(at), "reason", None)
        # A farther station would only fail to show the other event as clearly.
        if reason is Reason.OVERLAPPED and not used:
            return
        if reason in (None, Reason.OVERLAPPED):
            used.add(station)
        if len(used) == count:
            return


def _outlined(
    cut: Window,
    archive: Archive,
    inventory: Inventory,
    window: WindowSettings,
    steps: Preprocessing,
) -> Window:
    def read(channel: str) -> Recording | None:
        recording = archive.read(channel, cut.onset_s - LEAD_S, cut.onset_s + SECONDS)
        return recording and inventory.sensor_at(channel, cut.onset_s).to_velocity(recording, steps)

    vertical, horizontals = read(cut.channel), filter(None, map(read, horizontals_of(cut.channel)))
    return with_outline(cut, vertical, horizontals, window) if vertical else cut


def _arrivals(estimates: dict[str, tuple[Any, ...]], picks: str, is_located: bool) -> list[Arrival]:
    pairs = (pick.partition("=") for pick in picks.split(";"))
    picked = {name: datetime.fromisoformat(time).timestamp() for name, _, time in pairs if time}
    first_s, arrivals = None if is_located else min(picked.values(), default=None), []
    for channel, (away_km, time_s, tolerance_s, *rest) in estimates.items():
        own_s = picked.get(station_of(channel))
        times_s = (own_s, 0) if own_s else (first_s or time_s, tolerance_s)
        arrivals.append(Arrival(channel, away_km, *times_s, *rest))
    if first_s:
        ranks = {station: rank for rank, station in enumerate(picked)}
        arrivals.sort(key=lambda arrival: ranks.get(station_of(arrival.channel), inf))
    return arrivals


def _with_neighbours(events: list[list[Arrival]], window: WindowSettings) -> list[list[Arrival]]:
    """Each arrival, with the times of those next to it at its channel, if they are near."""
    by_channel = defaultdict(list)
    for event in events:
        for at, arrival in enumerate(event):
            by_channel[arrival.channel].append((arrival.time_s, event, at))
    for listed in by_channel.values():
        listed.sort(key=itemgetter(0))
        for (earlier_s, earlier, at), (later_s, later, then) in pairwise(listed):
            if _SAME_EVENT_S < later_s - earlier_s < window.length_s + window.pad_s:
                earlier[at] = replace(earlier[at], next_s=later_s)
                later[then] = replace(later[then], previous_s=earlier_s)
    return events
