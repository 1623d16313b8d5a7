"""The continuous waveforms of a network, read an hour at a time."""

import logging
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import numpy as np
import pandas as pd

from volclass.core.errors import InputError
from volclass.seismic.archive import Archive
from volclass.seismic.detection.artefacts import runs
from volclass.seismic.detection.bands import (
    HOUR_S,
    MIN_RATE_HZ,
    Bands,
    needed_span_s,
    split_bands,
)
from volclass.seismic.inventory import (
    Inventory,
    codes_of,
    describe_channels,
    is_last_resort,
    station_of,
)
from volclass.seismic.recordings import Recording, join_segments
from volclass.seismic.settings import CURRENT

log = logging.getLogger(__name__)

_PROBLEMS_SHOWN = 5
_LONG_GAP_S = 120
Sensed = tuple[Recording, float | None]
"""A recording with its response, and its sensor's gain."""
# SEED's band codes for under 10 samples a second.
_SLOW_CODES = tuple("MLVURPTQ")


@dataclass(frozen=True)
class Network:
    archive: Archive
    inventory: Inventory

    @cached_property
    def passed_over(self) -> dict[str, str]:
        """Why a channel is not used. A station's second choices are not listed."""
        last_s = self.archive.spans.groupby("channel")["end_s"].max()
        reasons = {}
        for channel, header in self.archive.channels.items():
            sensors = [epoch.sensor for epoch in self.inventory.epochs_of(channel)]
            sensors = sensors or [self.inventory.sensor_at(channel, last_s[channel])]
            why = [
                self.inventory.why_passed_over(channel, s.given(header), CURRENT) for s in sensors
            ]
            if len(code := codes_of(channel)[3]) == 3 and code.startswith(_SLOW_CODES):
                why = [reason or "sampled too slowly" for reason in why]
            if all(why):
                reasons[channel] = why[-1]
        return reasons

    @cached_property
    def channels(self) -> list[str]:
        """Those that are used, station by station, with each station's first choice first."""

        def order(channel: str) -> tuple:
            _, station, _, code = codes_of(channel)
            slow, unlisted = code[:1] not in "HECDFG", not self.inventory.epochs_of(channel)
            return station, is_last_resort(channel, None), slow, unlisted, channel

        channels = sorted(set(self.archive.channels) - set(self.passed_over), key=order)
        self.archive.keep(channels)
        return channels

    def check(self) -> None:
        """Refuse an archive with nothing to use, and warn of what is passed over."""
        problems = [f"{file}: {why.detail}" for file, why in self.archive.problems.items()]
        if not self.channels:
            found = describe_channels(self.passed_over)
            lines = [f"There is no vertical channel to use{f', only {found}' * bool(found)}."]
            raise InputError("\n".join([*problems[:_PROBLEMS_SHOWN], *lines]))
        used = set(map(station_of, self.channels))
        if lost := {c: why for c, why in self.passed_over.items() if station_of(c) not in used}:
            log.warning(f"Passed over {describe_channels(lost)}.")

    def stamps(self) -> dict[int, int]:
        """Each hour, from 1970, that may have data, with a number that changes with its files."""
        spans = self.archive.spans[self.archive.spans["channel"].isin(self.channels)]
        by_file = {file: self.archive.stamp(file) for file in set(spans["file"])}
        before_s, after_s = needed_span_s(0)
        first = ((spans["start_s"] - after_s) // HOUR_S + 1).to_numpy(int)
        counts = ((spans["end_s"] - before_s) // HOUR_S + 1).to_numpy(int) - first
        rows = np.repeat(np.arange(len(spans)), counts)
        hours = first[rows] + np.arange(len(rows)) - np.repeat(counts.cumsum() - counts, counts)
        stamps = np.array([by_file[file] for file in spans["file"]], np.int64)[rows]
        return dict(pd.Series(stamps).groupby(hours).sum().items())

    def read(self, hour: int, only: Collection[str] = ()) -> Iterator[Sensed]:
        """What each station recorded in or near the hour, on one channel at a time.

        Its next channel, or the same one at another rate, stands in for a long gap. A station that
        comes under two networks' codes is one station, or it would confirm its own noise.
        """
        start_s, end_s = needed_span_s(hour)
        wanted = [channel for channel in self.channels if not only or channel in only]
        for _, choices in groupby(wanted, station_of):
            missing = np.ones(round(end_s - start_s), bool)
            for found, gain in (one for c in choices for one in self._at_each_rate(c, hour)):
                if not missing.all():
                    seconds = (np.arange(len(found.samples)) / found.rate_hz).astype(int)
                    found = replace(
                        found, samples=np.where(missing[seconds], found.samples, np.nan)
                    )
                    if np.isnan(found.samples).all():
                        continue
                yield found, gain
                missing &= np.isnan(
                    found.samples[(np.arange(len(missing)) * found.rate_hz).astype(int)]
                )
                for first, last in runs(missing):
                    missing[first:last] = last - first >= _LONG_GAP_S
                if not missing.any():
                    break

    def _at_each_rate(self, channel: str, hour: int) -> Iterator[Sensed]:
        span_s = needed_span_s(hour)
        segments = self.archive.segments(channel, *span_s)
        while found := join_segments(segments, *span_s, exact_start=True):
            segments = [part for part in segments if not part.has_rate_of(found)]
            sensor = self.inventory.sensor_at(channel, (hour + 0.5) * HOUR_S)
            given, fast = sensor.given(found.header), found.rate_hz >= MIN_RATE_HZ * 0.999
            if fast and not self.inventory.why_passed_over(channel, given, CURRENT):
                yield sensor.to_velocity(found, CURRENT), given.gain

    def bands(self, hour: int, only: Collection[str] = ()) -> list[Bands]:
        return [split_bands(*sensed) for sensed in self.read(hour, only)]
