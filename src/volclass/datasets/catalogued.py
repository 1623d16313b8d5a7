"""A catalogue's events, cut from an archive of waveforms."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from volclass.core.files import read_json, write_text
from volclass.datasets.dataset import network_images
from volclass.datasets.events import EventDataset, Surroundings
from volclass.datasets.stored_windows import EVENTS_AT_ONCE, StoredWindows, store_windows
from volclass.learn.examples import Inputs
from volclass.pipeline.input_params import NOT_GIVEN
from volclass.pipeline.records import CheckedCatalogue, CutWindows
from volclass.seismic.archive import DAY_S, Archive, daily_uptime
from volclass.seismic.catalogue_windows import EventCuts, cut_events, measured_epochs
from volclass.seismic.event_files import UsualStations
from volclass.seismic.faults import Reason
from volclass.seismic.inventory import Inventory, describe_channels, epoch_seconds, station_of
from volclass.seismic.model_input import SeismicPreprocessor
from volclass.seismic.recordings import Recording
from volclass.seismic.settings import CURRENT, VERSIONS, Preprocessing
from volclass.seismic.station_terms import (
    combine_with_ties,
    measure_by_channel,
)
from volclass.seismic.windows import LONGER_SPAN, Window, horizontals_of, with_say

if TYPE_CHECKING:
    from volclass.learn.vision.images import Images

log = logging.getLogger(__name__)

_SPANS = "spans.json"
_CARRIED = ["label", "time", "onset", "amplitude", "amplitude_unit", "family"]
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


@dataclass(frozen=True)
class _OnDemand(Sequence[np.ndarray]):
    make: Callable[[int], np.ndarray]
    places: range

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, at: int | slice) -> Any:
        found = self.places[at]
        return list(map(self.make, found)) if isinstance(found, range) else self.make(found)


class CataloguedEvents(EventDataset):
    @cached_property
    def catalogue(self) -> CheckedCatalogue:
        return CheckedCatalogue.of(self.project, self.name)

    @cached_property
    def cuts(self) -> CutWindows:
        return CutWindows.of(self.project, self.name)

    @property
    def detected(self) -> bool:
        return self.params.detect is not None

    def check_catalogue(self) -> None:
        from volclass.datasets.catalogues import gather_events

        gather_events(self.project, self.name)

    def cut_windows(self) -> None:
        """Cut each event at its nearest stations, and say why any was left out."""
        events, inventory, cuts = self.catalogue.events, self.inventory(), self.cuts
        archive = self.archive()
        passed_over = measured_epochs(inventory, archive.channels)[1]
        horizontals = {name for channel in archive.channels for name in horizontals_of(channel)}
        if unused := {name: why for name, why in passed_over.items() if name not in horizontals}:
            log.warning(f"{self.name}: passed over {describe_channels(unused)}.")
        stations = "" if inventory.stations is None else inventory.stations.to_csv()
        recipe = f"{stations}{inventory.named}{sorted(archive.channels.items())}{self._centre}"
        cut = partial(self._cut, archive, inventory, CURRENT)
        settings = self.params.nearest, self.window
        store_windows(events, archive, cut, recipe, settings, cuts, self._cache / "windows")
        cuts.save(**_spans_and_uptime(archive, cuts.attempts, events))
        write_text(json.dumps(archive.learnt), self._cache / _SPANS)
        if self.params.waveforms == NOT_GIVEN:
            why = {"reason": str(Reason.NO_DATA), "detail": "The project has no waveforms."}
            cuts.save(left_out=cuts.left_out.assign(**why))
            return
        usable = len(events) - len(cuts.left_out)
        log.info(f"{self.name}: windows for {usable:,} of {len(events):,} events.")
        if len(cuts.left_out):
            reasons = cuts.left_out["reason"].value_counts()
            counts = ", ".join(f"{count:,} {why}" for why, count in reasons.items())
            listed = cuts.path("left_out").relative_to(self.project.root).as_posix()
            log.warning(f"Left out: {counts}. See {listed}.")
        archive.tell_problems()

    def measure(self) -> None:
        """Measure the windows, correct for the stations, and combine them by event."""
        by_channel, hashes = self._stored.measure(self._cache / "features")
        nearest = self._stored.usable.drop_duplicates("event").set_index("event")["channel"]
        items = pd.DataFrame({"content": hashes, "station": nearest.map(station_of)}, dtype=str)
        items = self.catalogue.events.set_index("event").filter(_CARRIED).join(items, how="inner")
        self.save_by_channel(items, by_channel, {})

    def model_inputs(self, preprocessor: Any, size_px: int) -> Inputs:
        """The stored windows, unless the model has another version or other responses."""
        steps, inventory = VERSIONS[preprocessor.version], self.inventory(preprocessor.inventory)
        usable = self._stored.usable
        if steps == CURRENT and inventory.agrees_with(self.inventory(), usable["channel"].unique()):
            by_channel = self.measured.by_channel
            images = self._drawn(preprocessor, size_px) if size_px else None
        else:
            by_channel, images = self._measured_anew(preprocessor, inventory, size_px)
        features = combine_with_ties(by_channel, preprocessor.terms)
        return Inputs(features.fillna(dict(preprocessor.usual)), images)

    def inventory(self, trained: Inventory | None = None) -> Inventory:
        if "dip" not in (stations := self.catalogue.stations):  # As 0.2 left them.
            stations = stations.assign(dip=np.nan, units="", zeros="", poles="")
        return Inventory(stations, self.params.channels, trained)

    def archive(self) -> Archive:
        known = read_json(path) if (path := self._cache / _SPANS).exists() else None
        return Archive(self.project.input_path(self.params.waveforms), known)

    def windows(self, ids: Sequence[str]) -> dict[str, list[Window]]:
        stored = self._stored.of(self._stored.usable[self._stored.usable["event"].isin(ids)])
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
        station_km = self._stored.usable.set_index(["event", "channel"])["distance_km"]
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

    def fit_preprocessor(self, labels: pd.Series) -> tuple[pd.DataFrame, SeismicPreprocessor]:
        """The model keeps only the stations that measured its events."""
        features, fitted = super().fit_preprocessor(labels)
        usable = self._stored.usable
        channels = usable["channel"][usable["event"].isin(labels.index)]
        inventory = Inventory(self.inventory().stations_of(channels.unique()), self.params.channels)
        events = channels.map(station_of).value_counts().sort_index().to_dict()
        stations = UsualStations(self.params.nearest.count, events)
        return features, replace(fitted, inventory=inventory, stations=stations)

    @cached_property
    def _stored(self) -> StoredWindows:
        return StoredWindows(self.cuts, self.window)

    @property
    def _cache(self) -> Path:
        return self.project.cache_dir / "catalogues" / self.name

    @property
    def _centre(self) -> tuple[float, float] | None:
        return self.params.subset.centre if self.params.subset else None

    def _cut(
        self, archive: Archive, inventory: Inventory, steps: Preprocessing, only: np.ndarray
    ) -> list[EventCuts]:
        events, nearest = self.catalogue.events, self.params.nearest
        return cut_events(
            events, inventory, archive, self._centre, nearest, self.window, steps, only
        )

    def _drawn(self, preprocessor: SeismicPreprocessor, size_px: int) -> "Images":
        """Each is drawn when it is wanted, since a catalogue's would not fit in memory."""
        from volclass.learn.vision.images import Images, pack_image

        usable = self._stored.usable
        edges = np.append(np.flatnonzero(~usable["event"].duplicated()), len(usable))

        def draw(at: int) -> np.ndarray:
            (cuts,) = self._stored.of(usable.iloc[edges[at] : edges[at + 1]]).values()
            return pack_image(preprocessor.image(with_say(cuts, CURRENT), size_px))

        return Images(_OnDemand(draw, range(len(edges) - 1)))

    def _measured_anew(
        self, preprocessor: SeismicPreprocessor, inventory: Inventory, size_px: int
    ) -> tuple[pd.DataFrame, "Images | None"]:
        archive, steps, count = (
            self.archive(),
            VERSIONS[preprocessor.version],
            len(self.catalogue.events),
        )
        tables, packed = [], list[np.ndarray]()
        for only in np.array_split(np.arange(count), count // EVENTS_AT_ONCE + 1):
            cuts = self._cut(archive, inventory, steps, only)
            windows = {cut.event: with_say(cut.windows, steps) for cut in cuts if cut.windows}
            tables.append(measure_by_channel(windows, self.window, steps).astype(np.float32))
            if size_px:
                packed += (images := network_images(preprocessor, windows.values(), size_px)).packed
        return pd.concat(tables), replace(images, packed=packed) if size_px else None


def _spans_and_uptime(
    archive: Archive, attempts: pd.DataFrame, events: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    days = (epoch_seconds(events["time"]) // DAY_S).astype(int)
    first, last = (days.min(), days.max()) if len(days) else (0, 0)
    spans = archive.recorded_spans(set(attempts["channel"]), first * DAY_S, (last + 1) * DAY_S)
    recorded = ~attempts["fault"].isin(_NOT_RECORDED)
    uptime = daily_uptime(spans, attempts.assign(recorded=recorded), range(first, last + 1))
    return {"spans": spans.drop(columns="file"), "uptime": uptime}
