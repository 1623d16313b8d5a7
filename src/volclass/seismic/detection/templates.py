"""A matched filter: finding the members of a family that were too small for the trigger."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from volclass.seismic.detection.bands import FRAME_S, HOUR_S, MARGIN_S, RATE_HZ, Bands
from volclass.seismic.detection.hours import EVENT, describe_events
from volclass.seismic.detection.network import Network
from volclass.seismic.detection.trigger import score

MOST_TEMPLATES = 50
_MOST_STACKED = 8
_BEFORE_S, _LENGTH = 0.5, 6 * RATE_HZ
_SLACK = 3 * RATE_HZ // 2
"""Samples on each side of a template, in which to align its members and to filter it."""
_PIECE, _SMOOTHED_BINS = 4096, 32
_BAND_HZ = (1, 20)
_DEVIATIONS = 6.2
"""How far a correlation must stand above that of noise, whose spread is measured every hour."""
_LEAST_CORRELATION, _LEAST_IN_A_CODA = 0.15, 0.55
_APART_S = 4
# The largest members may be clipped.
_MASTER_RANK = 0.8


@dataclass(frozen=True)
class Template:
    family: str
    waveforms: dict[str, tuple[float, np.ndarray]]
    """By channel: how long after the event's time its onset comes, and the samples about it."""


def make_templates(network: Network, events: np.ndarray, families: np.ndarray) -> list[Template]:
    """For each of the largest families, a stack of clear members, at its clearest stations."""
    sizes = pd.Series(families[families != ""]).value_counts()
    stacked = {}
    for family in sizes[sizes > 1].index[:MOST_TEMPLATES]:
        members = np.flatnonzero(families == family)
        members = members[events["snr"][members].argsort()]
        master, clear = members[int(_MASTER_RANK * len(members))], members[len(members) // 3 :]
        stacked[family] = clear[np.abs(clear - master).argsort()][:_MOST_STACKED]
    cuts: dict[tuple[int, str], np.ndarray] = {}
    wanted = sorted((at, members[0]) for members in stacked.values() for at in members)
    for hour, pairs in groupby(wanted, lambda pair: int(events["time_s"][pair[0]] // HOUR_S)):
        delays_s = {at: _delays_s(events[master]) for at, master in pairs}
        for one in network.bands(hour, {name for of in delays_s.values() for name in of}):
            for at, own in delays_s.items():
                if one.channel in own:
                    start_s = events["time_s"][at] + own[one.channel] - _BEFORE_S
                    first = round((start_s - hour * HOUR_S + MARGIN_S) * RATE_HZ) - 2 * _SLACK
                    cuts[at, one.channel] = one.trace[first:][: _LENGTH + 4 * _SLACK].copy()
    return [_stack(name, _delays_s(events[of[0]]), of, cuts) for name, of in stacked.items()]


def _delays_s(event: np.void) -> dict[str, float]:
    picks = zip(event["channels"], event["onsets_s"] - event["time_s"], strict=True)
    return {channel.decode(): float(delay_s) for channel, delay_s in picks if channel}


def _stack(
    family: str,
    delays_s: dict[str, float],
    members: np.ndarray,
    cuts: dict[tuple[int, str], np.ndarray],
) -> Template:
    """The first of the `members` is the one with which the others are aligned."""
    count, sums = _LENGTH + 2 * _SLACK, dict[str, np.ndarray]()
    for at in members:
        own = {name: cuts[at, name] for name in delays_s if (at, name) in cuts}
        own = {name: cut / np.linalg.norm(cut) for name, cut in own.items() if cut.any()}
        fits = [np.correlate(cut, sums[name]) for name, cut in own.items() if name in sums]
        first = int(np.sum(fits, axis=0).argmax()) if fits else _SLACK
        sums |= {name: sums.get(name, 0) + cut[first:][:count] for name, cut in own.items()}
    return Template(family, {name: (delays_s[name], total) for name, total in sums.items()})


def search_hour(
    hour: int, bands: Sequence[Bands], templates: Sequence[Template], known: np.ndarray
) -> np.ndarray:
    """The `EVENT`s that the templates find, apart from the `known` ones of that hour and beside."""
    searched = {one.channel: Correlator(one.trace, one.blind) for one in bands}
    starts_s = known["time_s"] - hour * HOUR_S + MARGIN_S
    matches = [
        (*match, template) for template in templates for match in _matches(template, searched)
    ]
    finds: list[tuple[float, Template]] = []
    for _, correlation, time_s, template in sorted(matches, key=lambda match: -match[0]):
        since_s = time_s - starts_s
        in_coda = ((since_s > 0) & (since_s < known["duration_s"])).any()
        taken_s = np.concatenate([starts_s, [found_s for found_s, _ in finds]])
        alone = (np.abs(taken_s - time_s) > _APART_S).all()
        if alone and correlation >= (_LEAST_IN_A_CODA if in_coda else _LEAST_CORRELATION):
            finds.append((time_s, template))
    if not finds:
        return np.zeros(0, EVENT)
    unseen = (np.nan,)
    delays_s = [[t.waveforms.get(one.channel, unseen)[0] for one in bands] for _, t in finds]
    times_s = np.array([time_s for time_s, _ in finds])
    onsets_s = times_s[:, None] + delays_s
    events = describe_events(hour, list(map(score, bands)), onsets_s, 0 * onsets_s, starts_s)
    nearest = np.abs(events["time_s"][:, None] - (times_s + hour * HOUR_S - MARGIN_S)).argmin(
        axis=1
    )
    events["template"] = [finds[at][1].family for at in nearest]
    return events


class Correlator:
    """A trace's normalised correlation with any number of templates, from one transform of it.

    Both are first filtered to make the trace's noise white, which gives the most sensitive search.
    """

    def __init__(self, trace: np.ndarray, blind: np.ndarray) -> None:
        self._count, step = len(trace), _PIECE - _LENGTH - 2 * _SLACK
        pieces = sliding_window_view(np.pad(trace, (_SLACK, _PIECE)), _PIECE)[: len(trace) : step]
        spectra = fft.rfft(pieces)
        self._gains, self._kept = _whitening(spectra), slice(_SLACK, _SLACK + step)
        self._spectra = spectra * self._gains
        # Summed piece by piece, so that a large event costs the rest no precision.
        totals = np.square(fft.irfft(self._spectra), dtype=float).cumsum(axis=1)
        energy = totals[:, _SLACK + _LENGTH - 1 :][:, :step] - totals[:, _SLACK - 1 :][:, :step]
        energy, frames = energy.ravel()[: len(trace)], round(_LENGTH / RATE_HZ / FRAME_S)
        unseen = np.convolve(blind, np.ones(frames + 1))[frames:] > 0
        self.seen = np.repeat(~unseen, round(FRAME_S * RATE_HZ)) & (energy > 0)
        self._scales = (self.seen / np.sqrt(energy.clip(1e-60))).astype(np.float32)

    def whitened(self, samples: np.ndarray) -> np.ndarray:
        return fft.irfft(fft.rfft(samples, _PIECE) * self._gains)[: len(samples)]

    def __call__(self, waveform: np.ndarray) -> np.ndarray:
        """For a template that begins at each sample. Its `waveform` has `_SLACK` on each side."""
        template = self.whitened(waveform)[_SLACK:-_SLACK]
        spectrum = fft.rfft(template / (np.linalg.norm(template) + 1e-30), _PIECE)
        products = fft.irfft(self._spectra * spectrum.conj(), overwrite_x=True)
        return products[:, self._kept].ravel()[: self._count] * self._scales


def _whitening(spectra: np.ndarray) -> np.ndarray:
    """Gains that even out the quieter pieces. What is hardly recorded at all is not raised."""
    power = np.abs(spectra[:, 1:]).reshape(len(spectra), -1, _SMOOTHED_BINS).mean(axis=2) ** 2
    live = power[power.sum(axis=1) > 1e-9 * np.median(power.sum(axis=1))]
    noise = np.quantile(live, 0.25, axis=0) if len(live) else np.ones(power.shape[1])
    hz = fft.rfftfreq(_PIECE, 1 / RATE_HZ)
    centres_hz = hz[1:].reshape(-1, _SMOOTHED_BINS).mean(axis=1)
    gains = np.interp(hz, centres_hz, np.maximum(noise / noise.max(), 1e-4) ** -0.5)
    return (gains * np.interp(hz, [0.4, *_BAND_HZ, 22], [0, 1, 1, 0])).astype(np.float32)


def _matches(
    template: Template, searched: dict[str, Correlator]
) -> list[tuple[float, float, float]]:
    """The significance, the mean correlation and the time of each peak."""
    parts = [
        (searched[channel], samples, round((_BEFORE_S - delay_s) * RATE_HZ))
        for channel, (delay_s, samples) in template.waveforms.items()
        if channel in searched
    ]
    if not parts:
        return []
    total = reduce(np.add, (np.roll(of(samples), shift) for of, samples, shift in parts))
    stations = reduce(np.add, (np.roll(of.seen, shift).astype("f4") for of, _, shift in parts))
    evidence = total / np.sqrt(stations.clip(1))
    if not len(sampled := evidence[::7][stations[::7] > 0]):
        return []
    spread = 1.4826 * np.median(np.abs(sampled)) + 1e-9
    return [
        (evidence[at] / spread, total[at] / stations[at], at / RATE_HZ)
        for at in np.flatnonzero(evidence > _DEVIATIONS * spread)
        if evidence[at] == evidence[max(at - RATE_HZ, 0) : at + RATE_HZ].max()
    ]
