"""Questionnaire panels, beside a new matplotlib figure for each, in CPU time.

Run: python benchmarks/earthquake_panels.py
"""

import io
import resource
import time

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from volclass.demo.volcano import SITES
from volclass.demo.volcano_signals import LEAD_S, draw_source, seismogram
from volclass.report.event_panel import EventPainter
from volclass.seismic.recordings import Recording
from volclass.seismic.settings import WindowSettings
from volclass.seismic.windows import Window, cut_window

WINDOW = WindowSettings()
TIMED_PANELS = 10


def event(rng: np.random.Generator) -> Window:
    counts = seismogram(draw_source(rng.random(), 0, 30, rng), SITES[0], 0, rng)
    recording = Recording("XX.AAA..HHZ", 0, 100, counts.astype(float))
    return cut_window(recording, LEAD_S - 0.5, 20, LEAD_S, WINDOW)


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


def compare(count: int) -> dict[str, float]:
    rng = np.random.default_rng(0)
    cuts = [event(rng) for _ in range(count)]
    new_figure(cuts[0])
    started = time.process_time()
    plain = [new_figure(cut) for cut in cuts[:TIMED_PANELS]]
    plain_s = (time.process_time() - started) * count / TIMED_PANELS
    started = time.process_time()
    painter = EventPainter(WINDOW)
    panels = [painter.main(cut) for cut in cuts]
    our_s = time.process_time() - started
    assert Image.open(io.BytesIO(panels[0])).size == Image.open(io.BytesIO(plain[0])).size
    assert panels[-1] == EventPainter(WINDOW).main(cuts[-1])
    return {
        "panels": count,
        "new figures (s)": plain_s,
        "volclass (s)": our_s,
        "ratio": plain_s / our_s,
        "kB a panel": np.mean(list(map(len, panels))) / 1000,
        "process peak (MB)": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


if __name__ == "__main__":
    print(f"Synthetic events. New figures are timed on {TIMED_PANELS} and scaled.")
    print(pd.DataFrame([compare(80), compare(800)]).round(1).to_string(index=False))
