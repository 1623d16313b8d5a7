"""Cutting a catalogue's events out of an archive, at the nearest stations that recorded them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from volclass.core.parallel import spread
from volclass.seismic.archive import Archive
from volclass.seismic.filters import unbroken_run
from volclass.seismic.inventory import Inventory, Sensor, epoch_seconds, is_last_resort, station_of
from volclass.seismic.onset import pick_near
from volclass.seismic.recordings import Header
from volclass.seismic.seismicity import distance_km
from volclass.seismic.settings import CURRENT, Preprocessing, StationSettings, WindowSettings
from volclass.seismic.windows import Reason, UnusableError, Window, check_rate, cut_window

# How far an onset may lie from its estimate: a located event's, and a trigger's.
_ORIGIN_ERROR_S = 1.5
_TRAVEL_ERROR_SHARE = 0.3
_TRIGGER_ERROR_S = 3.0
_EVENTS_AT_ONCE = 2000
EVENTS_IN_A_RUN = 1000


@dataclass(frozen=True)
class Arrival:
    """When P is due at a channel. A tolerance of 0 marks the catalogue's own pick."""

    channel: str
    distance_km: float
    time_s: float
    tolerance_s: float
    sensor: Sensor


@dataclass(frozen=True)
class EventCuts:
    """What became of each channel that was tried for an event, the nearest first."""

    event: str
    attempts: Sequence[tuple[Arrival, Window | UnusableError]]

    @property
    def windows(self) -> list[Window]:
        return [result for _, result in self.attempts if isinstance(result, Window)]

    def why_left_out(self, nearest: StationSettings) -> tuple[Reason, str]:
        """The fault of the nearest channel that had any data, and the faults of all."""
        faults = [result for _, result in self.attempts if isinstance(result, UnusableError)]
        if not faults:
            return Reason.NO_STATION, (
                f"No station within {nearest.max_distance_km:g} km was in service with a "
                "vertical velocity channel among the waveforms."
            )
        reason = min(faults, key=lambda fault: fault.reason is Reason.NO_DATA).reason
        return reason, " ".join(fault.detail for fault in faults)


def cut_events(
    events: pd.DataFrame,
    inventory: Inventory,
    archive: Archive,
    centre: tuple[float, float],
    nearest: StationSettings,
    window: WindowSettings,
    steps: Preprocessing = CURRENT,
) -> list[EventCuts]:
    """Cut `events`, which are in order of time, at the nearest stations that have usable data."""
    epochs, _ = measured_epochs(inventory, archive.channels, steps)
    archive.keep(set(epochs["channel"]))

    def cut_event(event: str, candidates: Sequence[Arrival]) -> EventCuts:
        attempts: list[tuple[Arrival, Window | UnusableError]] = []
        used: set[str] = set()
        several = min(len(candidates), nearest.count) > 1
        for arrival in candidates:
            station = station_of(arrival.channel)
            if station in used or len(used) == nearest.count:
                continue
            try:
                attempts.append((arrival, cut_event_at(archive, arrival, window, steps, several)))
                used.add(station)
            except UnusableError as fault:
                attempts.append((arrival, fault.with_traceback(None)))
        return EventCuts(event, attempts)

    def cut_run(run: pd.DataFrame) -> tuple[list[EventCuts], dict, dict]:
        arrivals = expected_arrivals(run, epochs, centre, nearest)
        cuts = list(map(cut_event, run["event"].to_list(), arrivals))
        # On a cluster this is a copy of the archive, so what it has found out must come back.
        return cuts, archive.problems, archive.seen

    runs = [events.iloc[at : at + EVENTS_IN_A_RUN] for at in range(0, len(events), EVENTS_IN_A_RUN)]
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
    found, passed_over = [], {}
    for channel, header in channels.items():
        reasons = []
        for epoch in inventory.epochs_of(channel):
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
    assert inventory.stations is not None
    epochs = inventory.stations.iloc[table["row"]].reset_index(drop=True)
    return epochs.assign(channel=table["channel"], sensor=table["sensor"]), passed_over


def expected_arrivals(
    events: pd.DataFrame,
    epochs: pd.DataFrame,
    centre: tuple[float, float],
    nearest: StationSettings,
) -> Iterator[list[Arrival]]:
    """For each event, the channels in range and in service, the nearest first.

    An event without a location is put at the `centre`, and its time is taken as its onset.
    """
    channels, sensors = epochs["channel"].to_list(), epochs["sensor"].to_list()
    places = epochs["latitude"].to_numpy(), epochs["longitude"].to_numpy()
    opened_s, closed_s = epoch_seconds(epochs["start"]), epoch_seconds(epochs["end"])
    for start in range(0, len(events), _EVENTS_AT_ONCE):
        some = events.iloc[start : start + _EVENTS_AT_ONCE]
        located = some[["latitude"]].notna().to_numpy()
        filled = some.fillna({"latitude": centre[0], "longitude": centre[1], "depth_km": 0})
        away_km = distance_km(filled[["latitude"]], filled[["longitude"]], *places)
        below_km = filled[["depth_km"]].to_numpy() + epochs["elevation_m"].to_numpy() / 1000
        travel_s = located * np.hypot(away_km, below_km) / nearest.p_velocity_km_s
        error_s = np.where(
            located, _ORIGIN_ERROR_S + _TRAVEL_ERROR_SHARE * travel_s, _TRIGGER_ERROR_S
        )
        origin_s = epoch_seconds(some["time"])[:, None]
        usable = (
            (away_km <= nearest.max_distance_km) & ~(origin_s < opened_s) & ~(origin_s >= closed_s)
        )
        values = np.stack([away_km, origin_s + travel_s, error_s], axis=-1)
        for row, picks in enumerate(some["p_picks"].to_list()):
            order = away_km[row].argsort(kind="stable")
            found = {
                channels[i]: (*values[row, i].tolist(), sensors[i])
                for i in order[usable[row, order]]
            }
            yield _arrivals(found, picks)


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
        onset_s = pick_near(recording, first, last, window, onset_s, arrival.tolerance_s)
    start_s, sensor = onset_s - window.before_s, arrival.sensor.name
    return cut_window(recording, sensor, start_s, window.length_s, onset_s, window, steps, with_snr)


def needed_span_s(arrival: Arrival, window: WindowSettings) -> tuple[float, float]:
    """The times that picking, filtering and cutting may touch."""
    start_s = arrival.time_s - window.before_s
    margin_s = arrival.tolerance_s + window.pad_s
    return start_s - margin_s, start_s + window.length_s + margin_s


def _arrivals(estimates: dict[str, tuple[Any, ...]], picks: str) -> list[Arrival]:
    picked = dict(pick.partition("=")[::2] for pick in picks.split(";"))
    return [
        Arrival(channel, estimate[0], datetime.fromisoformat(time).timestamp(), 0, estimate[-1])
        if (time := picked.get(station_of(channel)))
        else Arrival(channel, *estimate)
        for channel, estimate in estimates.items()
    ]
