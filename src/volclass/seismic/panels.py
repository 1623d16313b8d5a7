"""What an expert sees of an earthquake. Only the pictures of a `StationTrace` name a station."""

import io
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from volclass.core.plotting import ACCENT, INK, PALETTE, StyledFigure, styled
from volclass.seismic.filters import amplitude_spectrum, core_samples, grey_spectrogram
from volclass.seismic.settings import WindowSettings
from volclass.seismic.windows import LONGER_SPAN, Window

# Large type on a narrow figure stays legible on a phone.
_STYLE: dict[Any, float] = {"font.size": 12, "axes.titlesize": 12.5, "axes.titlepad": 4}
_WIDTH_IN, _DPI = 6, 140
_ZOOM_SPAN = (-0.025, 0.125)
_THUMBNAIL_PX = (240, 180)
_COLOURS = mpl.colormaps["viridis"](np.arange(256), bytes=True)[:, :3]
_TILE_PX, _TILE_AXIS_PX, _TILE_MARGIN_PX, _TILE_TYPE_PX = (400, 340), 26, 26, 17
_TITLE_PX = 44
Samples = tuple[np.ndarray, np.ndarray]
"""Seconds from the onset, and the samples at those times."""


class StationTrace(NamedTuple):
    station: str
    cut: Window | None
    remark: str = ""
    """Why the event is not measured there, or has no picture."""

    @property
    def title(self) -> str:
        return f"{self.station}: {self.remark}" if self.remark else self.station


def panel_figure(cut: Window, window: WindowSettings) -> Figure:
    """`EventPainter.main` as a figure that can be changed and saved."""
    with styled(), mpl.rc_context(_STYLE):
        sheet = _panel_sheet(window)
        _plot_panel(sheet, cut, window)
        extent = (0, window.length_s, 0, window.band_hz[1])
        sheet.axes["spectrogram"].imshow(_spectrogram(cut, window), extent=extent, aspect="auto")
    return sheet.figure


class EventPainter:
    """Draws each picture's axes once, and then only the data of each event."""

    def __init__(self, window: WindowSettings) -> None:
        self.window = window
        with styled(), mpl.rc_context(_STYLE):
            self._main = _panel_sheet(window)
            self._longer = _Sheet([["trace"]], 2.6)
            longer_s = (LONGER_SPAN[0] * window.length_s, LONGER_SPAN[1] * window.length_s)
            self._longer.label("trace", "Longer window", longer_s, "Seconds from the onset")
            self._others = _Sheet([["spectrum"]], 3)
            title = "Spectra here (black) and at other stations"
            self._others.label("spectrum", title, (0, window.band_hz[1]), "Hz", 1.05)
            for sheet in (self._main, self._longer, self._others):
                sheet.freeze()

    @styled()
    def main(self, cut: Window) -> bytes:
        """The paper's panel: trace, spectrogram, onset and spectrum."""
        return _png(self._panel(cut))

    @styled()
    def side_by_side(self, traces: Sequence[StationTrace], longer: Sequence[Samples]) -> bytes:
        """Each station's name, its panel, and its `longer` window. Each must have a `cut`."""
        columns = [
            (self._panel(trace.cut), self._longer_panel(*around))
            for trace, around in zip(traces, longer, strict=True)
            if trace.cut
        ]
        (width, upper), (_, lower) = (part.size for part in columns[0])
        picture = Image.new("RGB", (width * len(columns), _TITLE_PX + upper + lower), "white")
        for at, (panel, below) in enumerate(columns):
            picture.paste(panel, (at * width, _TITLE_PX))
            picture.paste(below, (at * width, _TITLE_PX + upper))
            middle = (at + 0.5) * width, _TITLE_PX / 2
            ImageDraw.Draw(picture).text(middle, traces[at].title, INK, _font(30), "mm")
        return _png(picture)

    @styled()
    def longer(self, after_onset_s: np.ndarray, samples: np.ndarray) -> bytes:
        return _png(self._longer_panel(after_onset_s, samples))

    @styled()
    def stations(self, cuts: Sequence[Window]) -> bytes:
        """The first window's spectrum over the others', each scaled to its own peak."""
        for cut, colour in reversed(list(zip(cuts, [INK, *PALETTE], strict=False))):
            self._others.plot("spectrum", *_spectrum(cut, self.window, smoothing=9), colour, 1.6)
        return _png(self._others.take())

    def _longer_panel(self, after_onset_s: np.ndarray, samples: np.ndarray) -> Image.Image:
        trace = _scaled(core_samples(samples, self.window))
        self._longer.plot("trace", after_onset_s, trace, width=0.5)
        return self._longer.take()

    def _panel(self, cut: Window) -> Image.Image:
        _plot_panel(self._main, cut, self.window)
        return self._main.take(_spectrogram(cut, self.window))


def thumbnail(cut: Window, window: WindowSettings) -> bytes:
    """The trace above its spectrogram, without axes."""
    return _png(_strip(cut, window, *_THUMBNAIL_PX))


def gallery_tile(traces: Sequence[StationTrace], window: WindowSettings) -> bytes:
    """A thumbnail for each station, under its name, with marks for hertz and seconds."""
    picture = Image.new("RGB", _TILE_PX, "white")
    draw, font, left = ImageDraw.Draw(picture), _font(_TILE_TYPE_PX), _TILE_MARGIN_PX
    width, floor = picture.width - left, picture.height - _TILE_AXIS_PX
    height, top_hz = floor // len(traces), window.band_hz[1]
    for at, trace in enumerate(traces):
        if trace.cut:
            picture.paste(_strip(trace.cut, window, width, height), (left, at * height))
            draw.text((left - 3, (at + 0.5) * height), "Hz", INK, font, "rs")
            for hz in _marks(top_hz, 3):
                y = (at + 1 - hz / top_hz / 2) * height
                draw.line([left - 3, y, left, y], INK)
                draw.text((left - 4, y), f"{hz:g}", INK, font, "rm")
        # Late and high, a spectrogram has the least to hide.
        corner = picture.width - 5, (at + 0.5) * height + 3
        ink, edge = ("white", ACCENT if trace.remark else INK) if trace.cut else (ACCENT, "white")
        draw.text(corner, trace.title, ink, font, "ra", stroke_width=2, stroke_fill=edge)
    for seconds in [0, *_marks(window.length_s, 4)]:
        x = left + width * seconds / window.length_s
        draw.line([x, floor, x, floor + 4], INK)
        draw.text((x, floor + 4), f"{seconds:g} s", INK, font, "ma")
    return _png(picture)


def _strip(cut: Window, window: WindowSettings, width: int, height: int) -> Image.Image:
    # Drawn large and reduced, which smooths the line.
    trace = Image.new("RGB", (3 * width, 3 * (height // 2)), "white")
    x = np.arange(len(cut.samples)) * trace.width / window.samples
    y = trace.height * (0.5 - 0.47 * _scaled(core_samples(cut.samples, window)))
    ImageDraw.Draw(trace).line(np.column_stack([x, y]).ravel().tolist(), INK, 2)
    picture = Image.new("RGB", (width, height))
    picture.paste(trace.reduce(3))
    spectrogram = _spectrogram(cut, window).resize((width, height - height // 2))
    picture.paste(spectrogram, (0, height // 2))
    return picture


@cache
def _marks(end: float, most: int) -> list[float]:
    """Round numbers that lie well inside an axis from 0 to `end`."""
    values = MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(0, end)
    return [value for value in values if 0 < value < 0.9 * end]


@cache
def _font(size_px: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(f"{mpl.get_data_path()}/fonts/ttf/DejaVuSans.ttf", size_px)


class _Sheet:
    """A figure whose empty axes are kept as pixels."""

    def __init__(self, layout: list[list[str]], height_in: float) -> None:
        self.figure = StyledFigure((_WIDTH_IN, height_in), _DPI, layout="constrained")
        self._canvas = FigureCanvasAgg(self.figure)
        self.axes: dict[str, Axes] = self.figure.subplot_mosaic(layout)  # type: ignore[arg-type]

    def label(
        self, name: str, title: str, span: tuple[float, float], unit: str = "", top: float = 0
    ) -> None:
        """Without `top` the axes hold a trace. Amplitudes are relative, so they get no ticks."""
        axes = self.axes[name]
        axes.set(title=title, xlim=span, xlabel=unit, ylim=(0, top) if top else (-1.05, 1.05))
        axes.locator_params(nbins=4 if name == "zoom" else 6, steps=[1, 2, 5, 10])
        axes.tick_params(labelsize=_STYLE["font.size"])
        if name != "spectrogram":
            axes.set_yticks([])
            axes.spines["left"].set_visible(False)

    def freeze(self) -> None:
        self._canvas.draw()
        self._empty = self._canvas.copy_from_bbox(self.figure.bbox)

    def plot(
        self, name: str, x: ArrayLike, y: ArrayLike, colour: str = INK, width: float = 0.8
    ) -> None:
        self.axes[name].add_line(Line2D(x, y, linewidth=width, color=colour))

    def take(self, spectrogram: Image.Image | None = None) -> Image.Image:
        """What has been plotted, after which the axes are empty again."""
        for line in [line for axes in self.axes.values() for line in axes.lines]:
            self.figure.draw_artist(line)
            line.remove()
        picture = Image.fromarray(np.asarray(self._canvas.buffer_rgba())).convert("RGB")
        self._canvas.restore_region(self._empty)
        if spectrogram:
            left, bottom, right, top = map(round, self.axes["spectrogram"].bbox.extents)
            fitted = spectrogram.resize((right - left, top - bottom), Image.Resampling.BILINEAR)
            picture.paste(fitted, (left, picture.height - top))
        return picture


def _panel_sheet(window: WindowSettings) -> _Sheet:
    length_s, top_hz = window.length_s, window.band_hz[1]
    sheet = _Sheet([["trace"] * 2, ["spectrogram"] * 2, ["zoom", "spectrum"]], 6.6)
    sheet.label("trace", "Trace", (0, length_s))
    sheet.label("spectrogram", "Spectrogram (Hz)", (0, length_s), "Seconds", top_hz)
    zoom_s = (_ZOOM_SPAN[0] * length_s, _ZOOM_SPAN[1] * length_s)
    sheet.label("zoom", "Onset", zoom_s, "Seconds from the onset")
    sheet.label("spectrum", "Spectrum", (0, top_hz), "Hz", 1.05)
    return sheet


def _plot_panel(sheet: _Sheet, cut: Window, window: WindowSettings) -> None:
    times_s = np.arange(len(cut.samples)) / window.rate_hz
    after_onset_s = times_s - (cut.onset_s - cut.start_s)
    zoom_s = sheet.axes["zoom"].get_xlim()
    zoomed = (after_onset_s >= zoom_s[0]) & (after_onset_s <= zoom_s[1])
    samples = core_samples(cut.samples, window)
    sheet.plot("trace", times_s, _scaled(samples))
    sheet.plot("zoom", [0, 0], [-2, 2], ACCENT)
    sheet.plot("zoom", after_onset_s[zoomed], _scaled(samples[zoomed]))
    sheet.plot("spectrum", *_spectrum(cut, window, smoothing=1))


def _spectrum(cut: Window, window: WindowSettings, smoothing: int) -> tuple[np.ndarray, np.ndarray]:
    hz, amplitudes = amplitude_spectrum(core_samples(cut.samples, window), window.rate_hz)
    return hz, _scaled(np.convolve(amplitudes, np.ones(smoothing), "same"))


def _spectrogram(cut: Window, window: WindowSettings) -> Image.Image:
    return Image.fromarray(_COLOURS[grey_spectrogram(cut.samples, window, window.band_hz[1])])


def _scaled(samples: np.ndarray) -> np.ndarray:
    return samples / (np.abs(samples).max(initial=0) or 1)


def _png(picture: Image.Image) -> bytes:
    """With a palette, which makes the file a third of the size and quicker to write."""
    buffer = io.BytesIO()
    picture.quantize(256, Image.Quantize.FASTOCTREE).save(buffer, "png", compress_level=4)
    return buffer.getvalue()
