"""A day's helicorder, and pictures of single events, from raw samples."""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view

from volclass.core.plotting import ACCENT, INK, PALETTE, StyledFigure, new_figure, styled
from volclass.report.wording import utc
from volclass.seismic.rates import MINUTE_S, Period
from volclass.seismic.recordings import Recording

BAND_HZ = (0.7, 20.0)
_LINE_MINUTES = (1, 2, 5, 10, 15, 30)
_MOST_LINES = 48
_COLUMNS = 1100
_CLIP_LINES = 1.5
_NOISE_LINES = 0.08
_DECIBELS = 40


def band_passed(recording: Recording) -> np.ndarray:
    """Within `BAND_HZ`, with no shift in time. Gaps stay NaN."""
    samples, places = recording.samples, np.arange(len(recording.samples))
    if (known := ~np.isnan(samples)).sum() < 2:
        return np.full(len(samples), np.nan)
    bridged = samples if known.all() else np.interp(places, places[known], samples[known])
    # Ends that meet leave no step for the transform to ring at.
    level = bridged - np.linspace(bridged[0], bridged[-1], len(bridged))
    frequencies_hz = np.fft.rfftfreq(len(level), 1 / recording.rate_hz)
    low, high = ((frequencies_hz / corner_hz) ** 8 for corner_hz in BAND_HZ)
    passed = np.fft.irfft(np.fft.rfft(level) * low / (1 + low) / (1 + high), len(level))
    return np.where(known, passed, np.nan)


@styled()
def helicorder(
    read: Callable[[float, float], Recording | None], period: Period, events_s: np.ndarray
) -> Figure | None:
    """One channel, line under line, with a dot over each event. None if it has no samples."""
    minutes = next((m for m in _LINE_MINUTES if period.length_s <= _MOST_LINES * m * MINUTE_S), 30)
    line_s = minutes * MINUTE_S
    starts_s = np.arange(period.start_s // line_s * line_s, period.end_s, line_s)
    extremes = np.array([_extremes(read(start_s, start_s + line_s)) for start_s in starts_s])
    if not (peaks := np.abs(extremes[np.abs(extremes) > 0])).size:
        return None
    # The background takes a set share of a line, so that small events show.
    heights = (extremes * _NOISE_LINES / np.median(peaks)).clip(-_CLIP_LINES, _CLIP_LINES)
    figure = new_figure(8.5, 0.8 + 0.15 * max(8, len(starts_s)))
    axes = figure.subplots()
    across = np.repeat((np.arange(_COLUMNS) + 0.5) * minutes / _COLUMNS, 2)
    for line, own in enumerate(heights):
        axes.plot(across, line - own.ravel(), color=(INK, PALETTE[0])[line % 2], linewidth=0.45)
    lines, along_s = np.divmod(events_s[period.holds(events_s)] - starts_s[0], line_s)
    axes.plot(along_s / MINUTE_S, lines - 0.3, "o", color=ACCENT, markersize=2.5)
    named = np.arange(0, len(starts_s), 1 + (len(starts_s) > 24))
    axes.set_yticks(named, [utc(start_s, "%H:%M") for start_s in starts_s[named]])
    axes.set(xlim=(0, minutes), ylim=(len(starts_s) + 0.6, -1.6), xlabel="Minutes")
    return figure


def _extremes(recording: Recording | None) -> np.ndarray:
    """The least and greatest sample in each column of a line."""
    if recording is None or not len(recording.samples):
        return np.full((_COLUMNS, 2), np.nan)
    samples = band_passed(recording)
    firsts = np.arange(_COLUMNS) * len(samples) // _COLUMNS
    return np.transpose([pick.reduceat(samples, firsts) for pick in (np.fmin, np.fmax)])


@styled()
def event_figure(recording: Recording, onset_s: float) -> Figure:
    """The trace above its spectrogram."""
    samples, rate_hz = band_passed(recording), recording.rate_hz
    seconds = recording.start_s - onset_s + np.arange(len(samples)) / rate_hz
    # Fixed margins, since a layout engine would take most of the time.
    figure = StyledFigure((3.2, 2))
    figure.subplots_adjust(0.13, 0.2, 0.97, 0.99, hspace=0.04)
    trace, spectrogram = figure.add_subplot(211), figure.add_subplot(212)
    trace.plot(seconds, samples, color=INK, linewidth=0.4)
    trace.axvline(0, color=ACCENT, linewidth=0.7)
    trace.set_xlim(seconds[0], seconds[-1])
    trace.set_axis_off()
    frame = max(8, round(1.5 * rate_hz))
    frames = sliding_window_view(np.pad(samples, frame // 2), frame)[:: frame // 8]
    spectra = np.abs(np.fft.rfft(np.nan_to_num(frames) * np.hanning(frame), 2 * frame))
    decibels = 20 * np.log10((spectra / max(spectra.max(), 1e-300)).clip(1e-6))
    extent = (seconds[0], seconds[-1], 0, rate_hz / 2)
    spectrogram.imshow(
        decibels.T, "magma", vmin=-_DECIBELS, vmax=0, origin="lower", extent=extent, aspect="auto"
    )
    spectrogram.set(ylim=(0, min(BAND_HZ[1], rate_hz / 2)), xlabel="Seconds", ylabel="Hz")
    spectrogram.xaxis.labelpad = spectrogram.yaxis.labelpad = 0
    return figure
