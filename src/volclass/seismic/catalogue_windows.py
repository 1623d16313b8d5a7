"""Cutting a catalogue's events out of an archive."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from volclass.core.parallel import spread
from volclass.seismic.archive import Archive
from volclass.seismic.channels import station_of
from volclass.seismic.filters import unbroken_run
from volclass.seismic.inventory import Inventory
from volclass.seismic.onset import pick_near
from volclass.seismic.preprocessing import CURRENT, Preprocessing
from volclass.seismic.quality import Reason, UnusableError, check_rate
from volclass.seismic.sensors import Arrival, expected_arrivals, measured_epochs
from volclass.seismic.settings import StationSettings, WindowSettings
from volclass.seismic.windows import Window, cut_window

EVENTS_IN_A_RUN = 1000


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

    def cut_run(run: pd.DataFrame) -> tuple[list[EventCuts], dict, dict]:
        arrivals = expected_arrivals(run, epochs, centre, nearest)
        names = run["event"].to_list()
        cuts = list(_cut_in_turn(names, arrivals, archive, nearest, window, steps))
        # On a cluster this is a copy of the archive, so what it has found out must come back.
        return cuts, archive.problems, archive.seen

    runs = [events.iloc[at : at + EVENTS_IN_A_RUN] for at in range(0, len(events), EVENTS_IN_A_RUN)]
    everything = []
    for cuts, problems, seen in spread(cut_run, runs, "Cutting windows", "one"):
        everything += cuts
        archive.problems |= problems
        archive.seen |= seen
    return everything


def _cut_in_turn(
    events: Sequence[str],
    arrivals: Iterable[Sequence[Arrival]],
    archive: Archive,
    nearest: StationSettings,
    window: WindowSettings,
    steps: Preprocessing,
) -> Iterator[EventCuts]:
    for event, candidates in zip(events, arrivals, strict=True):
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
        yield EventCuts(event, attempts)


def needed_span_s(arrival: Arrival, window: WindowSettings) -> tuple[float, float]:
    """The times that picking, filtering and cutting may touch."""
    start_s = arrival.time_s - window.before_s
    margin_s = arrival.tolerance_s + window.pad_s
    return start_s - margin_s, start_s + window.length_s + margin_s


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
