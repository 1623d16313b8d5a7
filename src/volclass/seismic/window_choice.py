"""A window and band that suit a folder of event files."""

from collections.abc import Sequence
from contextlib import suppress
from math import ceil
from pathlib import Path

import numpy as np

from volclass.core.errors import InputError
from volclass.seismic.event_files import EventReader, liveliest_run
from volclass.seismic.filters import causal, filtered
from volclass.seismic.inventory import NO_INVENTORY, Inventory
from volclass.seismic.recordings import Recording
from volclass.seismic.settings import USABLE_SHARE_OF_RATE, WindowSettings

_PAPER = WindowSettings()
_SURVEY = WindowSettings(band_hz=(1, 8), rate_hz=20)
_SLOWEST_HZ = 10
_SHORTEST_S, _LONGEST_S = 5, 1800
_LONG_EVENT_S = 25
_PERIODS_IN_WINDOW = 7.5


def suggest_window(files: Sequence[Path], inventory: Inventory = NO_INVENTORY) -> WindowSettings:
    """The paper's window if it suits `files`; else one band for all, and a length that fits.

    The slowest channel sets the top of the band, so that the rate cannot give a label away. Long
    events get a long window and, if every sensor is broadband, the long periods that it can hold.
    """
    found = []
    for file in files:
        with suppress(InputError):
            recording = EventReader(_PAPER, inventory).read(file)[0][0]
            file_s = recording.end_s - recording.start_s
            if recording.rate_hz >= _SLOWEST_HZ and file_s >= _SHORTEST_S / 2:
                broadband = recording.channel[-3] in "BH"
                found.append((recording.rate_hz, broadband, file_s, _event_length_s(recording)))
    if not found:
        return _PAPER
    rates_hz, broadband_flags, files_s, events_s = np.array(found).T
    rate_hz = min(_PAPER.rate_hz, round(float(rates_hz.min()), 2))
    long = np.median(events_s) > _LONG_EVENT_S
    wanted_s = 10 * ceil(np.quantile(events_s, 0.75) / 5) if long else _PAPER.length_s
    # A file must fill half of the window, and a long window is no use beyond the usual file.
    limits_s = 2 * np.quantile(files_s, 0.05), max(_PAPER.length_s, round(np.median(files_s)))
    length_s = float(np.clip(int(min(wanted_s, *limits_s)), _SHORTEST_S, _LONGEST_S))
    low_hz = _PERIODS_IN_WINDOW / length_s if long and broadband_flags.all() else _PAPER.band_hz[0]
    high_hz = _PAPER.band_hz[1] if rate_hz == _PAPER.rate_hz else USABLE_SHARE_OF_RATE * rate_hz
    return WindowSettings(
        before_s=round(_PAPER.before_s * max(1, length_s / _PAPER.length_s), 1),
        length_s=length_s,
        band_hz=(round(low_hz, 4), round(high_hz, 3)),
        rate_hz=rate_hz,
    )


def _event_length_s(recording: Recording) -> float:
    """How long it takes to deliver nine tenths of the energy that stands above the noise."""
    first, last = liveliest_run(recording)
    seconds = int((last - first) / recording.rate_hz) - 1
    if seconds < 1:
        return 0
    trace = filtered(recording, first, last, _SURVEY, causal)
    power = (trace[: seconds * round(_SURVEY.rate_hz)] ** 2).reshape(seconds, -1).mean(axis=1)
    excess = np.cumsum((power - 3 * np.quantile(power, 0.1)).clip(0))
    start, end = np.searchsorted(excess, [0.025 * excess[-1], 0.925 * excess[-1]])
    return float(end - start)
