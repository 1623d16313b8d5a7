"""Questionnaire panels of synthetic events, beside a new matplotlib figure for each."""

import io
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from benchmarks.speed.measure import Row, timed
from volclass.demo.volcano import LEAD_S, SITES, draw_source, seismogram
from volclass.seismic.panels import EventPainter
from volclass.seismic.recordings import Recording
from volclass.seismic.settings import WindowSettings
from volclass.seismic.windows import Window, cut_window

WINDOW = WindowSettings()
TIMED_PANELS = 10


def event(rng: np.random.Generator) -> Window:
    counts = seismogram(draw_source(rng.random(), 0, 30, rng), SITES[0], 0, rng)
    recording = Recording("XX.AAA..HHZ", 0, 100, counts.astype(float))
    return cut_window(recording, recording.channel, LEAD_S - 0.5, 20, LEAD_S, WINDOW)


def new_figure(cut: Window) -> bytes:
    figure = Figure((6, 6.6), 140, layout="constrained")
    axes = figure.subplot_mosaic([["Trace"] * 2, ["Spectrogram"] * 2, ["Onset", "Spectrum"]])
    times_s = np.arange(1000) / 50
    axes["Trace"].plot(times_s, cut.samples, linewidth=0.8)
    axes["Spectrogram"].specgram(cut.samples, NFFT=75, Fs=50, noverlap=64, pad_to=300)
    axes["Onset"].plot(times_s[:150] - 0.5, cut.samples[:150], linewidth=0.8)
    axes["Spectrum"].plot(np.arange(501) / 20, abs(np.fft.rfft(cut.samples)), linewidth=0.8)
    for title, one in axes.items():
        one.set(title=title, xlabel="Hz" if title == "Spectrum" else "Seconds")
        if title != "Spectrogram":
            one.set_yticks([])
    figure.savefig(buffer := io.BytesIO(), format="png")
    return buffer.getvalue()


def paint(cuts):
    return list(map(EventPainter(WINDOW).main, cuts))


def rows(_):
    rng = np.random.default_rng(0)
    cuts = [event(rng) for _ in range(800)]
    plain, theirs = timed(lambda: list(map(new_figure, cuts[:TIMED_PANELS])), 2)
    for count in (80, 800):
        panels, ours = timed(partial(paint, cuts[:count]))
        assert Image.open(io.BytesIO(panels[0])).size == Image.open(io.BytesIO(plain[0])).size
        assert panels[-1:] == paint([cuts[count - 1]])
        scaled = theirs.scaled(count / TIMED_PANELS)
        yield Row("Questionnaire panels", str(count), ours, "A figure each (scaled)", scaled, 3)
