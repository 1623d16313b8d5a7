"""A matched filter: finding the members of a family that were too small for the trigger."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from volclass.seismic.detection.bands import FRAME_S, HOUR_S, MARGIN_S, RATE_HZ, Bands
from volclass.seismic.detection.hours import EVENT, describe_events
from volclass.seismic.detection.network import Network
from volclass.seismic.detection.trigger import score

MOST_TEMPLATES = 50
_LEAST_MEMBERS = 3
_BEFORE_S, _LENGTH = 0.5, 6 * RATE_HZ
_PIECE = 4096
_DEVIATIONS = 7
"""How far a correlation must stand above that of noise, whose spread is measured every hour."""
_LEAST_CORRELATION, _LEAST_IN_A_CODA = 0.2, 0.55
_APART_S = 4
# The largest members may be clipped.
_MASTER_RANK = 0.8


@dataclass(frozen=True)
class Template:
    family: str
    waveforms: dict[str, tuple[float, np.ndarray]]
    """By channel: how long after the event's time its onset comes, and the samples about it."""


def make_templates(network: Network, events: np.ndarray, families: np.ndarray) -> list[Template]:
    """One clear member of each of the largest families, at its clearest stations."""
    sizes = pd.Series(families[families != ""]).value_counts()
    masters = []
    for family in sizes[sizes >= _LEAST_MEMBERS].index[:MOST_TEMPLATES]:
        members = np.flatnonzero(families == family)
        members = members[events["snr"][members].argsort()]
        masters.append((events[members[int(_MASTER_RANK * len(members))]], family))
    templates = []
    for master, family in sorted(masters, key=lambda one: one[0]["time_s"]):
        picks = zip(master["channels"], master["onsets_s"], strict=True)
        onsets_s = {channel.decode(): onset_s for channel, onset_s in picks if channel}
        hour, waveforms = int(master["time_s"] // HOUR_S), {}
        for one in network.bands(hour, onsets_s):
            onset_s = onsets_s[one.channel]
            first = round((onset_s - _BEFORE_S - hour * HOUR_S + MARGIN_S) * RATE_HZ)
            samples = _whitened(one.trace[first - 1 : first + _LENGTH])[1:]
            waveforms[one.channel] = onset_s - master["time_s"], samples / np.linalg.norm(samples)
        templates.append(Template(family, waveforms))
    return templates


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
    """A trace's normalised correlation with any number of templates, from one transform of it."""

    def __init__(self, trace: np.ndarray, blind: np.ndarray) -> None:
        trace, self._count, step = _whitened(trace), len(trace), _PIECE - _LENGTH
        pieces = sliding_window_view(np.pad(trace, (0, _PIECE)), _PIECE)[: len(trace) : step]
        self._spectra = fft.rfft(pieces)
        # Summed piece by piece, so that a large event costs the rest no precision.
        energy = np.pad(np.square(pieces, dtype=float).cumsum(axis=1), [(0, 0), (1, 0)])
        energy = (energy[:, _LENGTH:-1] - energy[:, :step]).ravel()[: len(trace)]
        frames = round(_LENGTH / RATE_HZ / FRAME_S)
        unseen = np.convolve(blind, np.ones(frames + 1))[frames:] > 0
        self.seen = np.repeat(~unseen, round(FRAME_S * RATE_HZ)) & (energy > 0)
        self._scales = (self.seen / np.sqrt(energy.clip(1e-60))).astype(np.float32)

    def __call__(self, template: np.ndarray) -> np.ndarray:
        """For a `template` of unit length that begins at each sample."""
        products = fft.irfft(self._spectra * fft.rfft(template, _PIECE).conj(), overwrite_x=True)
        return products[:, : _PIECE - _LENGTH].ravel()[: self._count] * self._scales


def _whitened(trace: np.ndarray) -> np.ndarray:
    """Noise is strongest at low frequencies, and would rule the correlation."""
    return trace - np.float32(0.9) * np.roll(trace, 1)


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
