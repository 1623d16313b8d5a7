"""A catalogue's events, cut from an archive of waveforms."""

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from volclass.core.files import content_hash
from volclass.datasets.dataset import network_images
from volclass.datasets.events import EventDataset, Surroundings
from volclass.learn.examples import Inputs
from volclass.pipeline.records import CheckedCatalogue, CutWindows
from volclass.seismic.archive import DAY_S, Archive, daily_uptime
from volclass.seismic.catalogue_windows import EventCuts, cut_events, measured_epochs
from volclass.seismic.inventory import Inventory, describe_channels, epoch_seconds, station_of
from volclass.seismic.model_input import SeismicPreprocessor
from volclass.seismic.onset import NO_EVENT
from volclass.seismic.recordings import Recording
from volclass.seismic.settings import CURRENT, VERSIONS, Preprocessing
from volclass.seismic.station_terms import (
    combine_stations,
    combine_with_ties,
    estimate_station_terms,
    measure_by_channel,
)
from volclass.seismic.windows import LONGER_SPAN, Reason, Window, with_say

log = logging.getLogger(__name__)

_FILES_SHOWN = 5
_CARRIED = ["label", "time", "amplitude", "amplitude_unit", "family"]
_NOT_RECORDED = [
    Reason.NO_DATA,
    Reason.GAP,
    Reason.FLAT,
    Reason.TRUNCATED,
    Reason.UNREADABLE,
    Reason.MISNAMED,
]
_FACTS = {
    "magnitude": ("Magnitude", "{:z.1f}"),
    "depth_km": ("Depth", "{:z.1f} km"),
    "distance_km": ("Distance to the summit", "{:.1f} km"),
    "station_km": ("Distance to the station", "{:.1f} km"),
}


class CataloguedEvents(EventDataset):
    @cached_property
    def catalogue(self) -> CheckedCatalogue:
        return CheckedCatalogue.of(self.project, self.name)

    @cached_property
    def cuts(self) -> CutWindows:
        return CutWindows.of(self.project, self.name)

    def check_catalogue(self) -> None:
        from volclass.datasets.catalogues import gather_events

        gather_events(self.project, self.name)

    def cut_windows(self) -> None:
        """Cut each event at its nearest stations, and say why any was left out."""
        events, archive, inventory = self.catalogue.events, self.archive(), self.inventory()
        if passed_over := measured_epochs(inventory, archive.channels)[1]:
            log.warning(f"{self.name}: passed over {describe_channels(passed_over)}.")
        cuts = self._cut(archive, inventory, CURRENT)
        attempts = _attempts(cuts)
        faults = {
            cut.event: cut.why_left_out(self.params.nearest) for cut in cuts if not cut.windows
        }
        left_out = pd.DataFrame(faults.values(), list(faults), ["reason", "detail"]).map(str)
        windows = [window.samples for cut in cuts for window in cut.windows]
        samples = np.zeros((len(windows), self.window.samples), np.float32)
        for row, recorded in zip(samples, windows, strict=True):
            row[: len(recorded)] = recorded
        self.cuts.save(
            attempts=attempts,
            samples=samples,
            left_out=left_out,
            **_spans_and_uptime(archive, attempts, events),
        )
        log.info(
            f"{self.name}: windows for {len(events) - len(faults):,} of {len(events):,} events."
        )
        if faults:
            reasons = left_out["reason"].value_counts()
            counts = ", ".join(f"{count:,} {why}" for why, count in reasons.items())
            listed = self.cuts.path("left_out").relative_to(self.project.root)
            log.warning(f"Left out: {counts}. See {listed}.")
        for file, problem in list(archive.problems.items())[:_FILES_SHOWN]:
            log.warning(f"{file}: {problem.detail}")
        if (more := len(archive.problems) - _FILES_SHOWN) > 0:
            log.warning(f"{more} more files are unreadable, truncated or misnamed.")

    def measure(self) -> None:
        """Measure the windows, correct for the stations, and combine them by event."""
        windows = self._stored_windows(self._usable)
        by_channel = measure_by_channel(windows, self.window)
        terms = estimate_station_terms(by_channel)
        nearest = [cuts[0] for cuts in windows.values()]
        rows = [(content_hash(cut.samples.tobytes()), station_of(cut.channel)) for cut in nearest]
        items = pd.DataFrame(rows, pd.Index(windows, str), ["content", "station"], str)
        items = self.catalogue.events.set_index("event").filter(_CARRIED).join(items, how="inner")
        features = combine_stations(by_channel, terms)
        self.save_measured(items, features, {}, by_channel=by_channel, station_terms=terms)
        heard = by_channel[by_channel["weight"] > 0].index.get_level_values("channel")
        log.info(
            f"{len(heard):,} windows; station terms for {len(terms)} of {heard.nunique()} sensors."
        )
        if quiet := len(by_channel) - len(heard):
            log.info(f"{quiet:,} more windows have no say, since their event hardly shows in them.")

    def fit_preprocessor(self, ids: Sequence[str]) -> tuple[pd.DataFrame, SeismicPreprocessor]:
        by_channel = self.measured.by_channel
        by_channel = by_channel[by_channel.index.isin(ids, "event") & (by_channel["weight"] > 0)]
        # The last digits depend on a window's place in its batch, and so on the other events.
        by_channel = by_channel.round(6)
        # A sensor with too few shared events was trained on as it is, which a term of 0 records.
        sensors = by_channel.index.unique("channel").sort_values()
        terms = estimate_station_terms(by_channel).reindex(sensors, fill_value=0)
        channels = self._usable["channel"][self._usable["event"].isin(ids)].unique()
        known = Inventory(self.inventory().stations_of(channels), self.params.channels)
        features = combine_stations(by_channel, terms).loc[ids]
        return features, SeismicPreprocessor(self.window, known, terms)

    def model_inputs(self, preprocessor: Any, size_px: int) -> Inputs:
        """The stored windows, unless the model has another version or other responses."""
        steps, inventory = VERSIONS[preprocessor.version], self.inventory(preprocessor.inventory)
        channels = self._usable["channel"].unique()
        if steps == CURRENT and inventory.agrees_with(self.inventory(), channels):
            if not size_px:
                return Inputs(combine_with_ties(self.measured.by_channel, preprocessor.terms))
            windows = self.windows(list(self.items().index))
        else:
            cuts = self._cut(self.archive(), inventory, steps)
            windows = {cut.event: with_say(cut.windows, steps) for cut in cuts if cut.windows}
        if size_px:
            images = network_images(preprocessor, windows.values(), size_px)
            return Inputs(pd.DataFrame(index=pd.Index(windows, str)), images)
        by_channel = measure_by_channel(windows, self.window, steps)
        return Inputs(combine_with_ties(by_channel, preprocessor.terms))

    def inventory(self, trained: Inventory | None = None) -> Inventory:
        if "dip" not in (stations := self.catalogue.stations):  # As 0.2 left them.
            stations = stations.assign(dip=np.nan, units="", zeros="", poles="")
        return Inventory(stations, self.params.channels, trained)

    def archive(self) -> Archive:
        return Archive(self.project.input_path(self.params.waveforms))

    def windows(self, ids: Sequence[str]) -> dict[str, list[Window]]:
        stored = self._stored_windows(self._usable[self._usable["event"].isin(ids)])
        return {item: with_say(stored[item], CURRENT) for item in ids}

    def surroundings(self) -> Surroundings:
        archive, inventory = self.archive(), self.inventory()
        start_s, end_s = (share * self.window.length_s for share in LONGER_SPAN)

        def read(_: str, cut: Window) -> Recording | None:
            recording = archive.read(cut.channel, cut.onset_s + start_s, cut.onset_s + end_s)
            sensor = inventory.sensor_at(cut.channel, cut.onset_s)
            return recording and sensor.to_velocity(recording, CURRENT)

        return read

    def facts(self, windows: dict[str, list[Window]]) -> dict[str, dict[str, str]]:
        events = self.catalogue.events.set_index("event").loc[list(windows)]
        station_km = self._usable.set_index(["event", "channel"])["distance_km"]
        events["station_km"] = [station_km[item, cuts[0].channel] for item, cuts in windows.items()]
        events["station_km"] = events["station_km"].where(events["latitude"].notna())
        return {
            item: {
                title: form.format(event[column])
                for column, (title, form) in _FACTS.items()
                if pd.notna(event[column])
            }
            for item, event in zip(windows, events.to_dict("records"), strict=True)
        }

    @cached_property
    def _usable(self) -> pd.DataFrame:
        usable = self.cuts.attempts[self.cuts.attempts["fault"] == ""]
        if "samples" in usable:
            return usable
        # As 0.2 left them, until the next run.
        lacking = {"row": range(len(usable)), "snr": NO_EVENT, "samples": self.window.samples}
        return usable.assign(**lacking, sensor=usable["channel"])

    def _cut(self, archive: Archive, inventory: Inventory, steps: Preprocessing) -> list[EventCuts]:
        events, centre = self.catalogue.events, self.params.subset and self.params.subset.centre
        return cut_events(
            events, inventory, archive, centre, self.params.nearest, self.window, steps
        )

    def _stored_windows(self, attempts: pd.DataFrame) -> dict[str, list[Window]]:
        windows: dict[str, list[Window]] = {}
        samples = self.cuts.samples
        for at in attempts.itertuples():
            recorded = samples[at.row, : at.samples]
            cut = Window(at.channel, at.start_s, at.onset_s, recorded, at.snr, at.sensor)
            windows.setdefault(at.event, []).append(cut)
        return windows


def _attempts(cuts: list[EventCuts]) -> pd.DataFrame:
    rows = [
        (cut.event, arrival.channel, arrival.distance_km)
        + (
            (result.start_s, result.onset_s, "", result.snr, result.sensor, len(result.samples))
            if isinstance(result, Window)
            else (np.nan, arrival.time_s, str(result.reason), np.nan, arrival.sensor.name, 0)
        )
        for cut in cuts
        for arrival, result in cut.attempts
    ]
    types = {"event": str, "channel": str, "distance_km": float, "start_s": float, "onset_s": float}
    types |= {"fault": str, "snr": float, "sensor": str, "samples": int}
    attempts = pd.DataFrame(rows, columns=list(types)).astype(types)
    usable = attempts["fault"] == ""
    return attempts.assign(row=(usable.cumsum() - 1).where(usable, -1))


def _spans_and_uptime(
    archive: Archive, attempts: pd.DataFrame, events: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    days = (epoch_seconds(events["time"]) // DAY_S).astype(int)
    first, last = (days.min(), days.max()) if len(days) else (0, 0)
    spans = archive.recorded_spans(set(attempts["channel"]), first * DAY_S, (last + 1) * DAY_S)
    recorded = ~attempts["fault"].isin(_NOT_RECORDED)
    uptime = daily_uptime(spans, attempts.assign(recorded=recorded), range(first, last + 1))
    return {"spans": spans.drop(columns="file"), "uptime": uptime}
