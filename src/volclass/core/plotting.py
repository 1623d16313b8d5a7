"""One look for every figure, drawn without pyplot and so without a display."""

import io
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC
from functools import cache
from itertools import pairwise
from pathlib import Path

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.dates import AutoDateLocator, num2date
from matplotlib.figure import Figure
from matplotlib.font_manager import FontEntry, fontManager
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler
from matplotlib.ticker import Formatter

from volclass.core.files import content_hash, replacing

FONT = "DejaVu Sans"
"""Bold text must name it."""
# Latin-1, with dashes and the minus sign. The older kerning table is far quicker to pick from.
_COMMON = (
    *("--unicodes=20-ff,2013,2212", "--glyph-names", "--notdef-outline", "--name-IDs=*"),
    *("--legacy-kern", "--drop-tables+=FFTM,MATH,GDEF,GPOS,GSUB"),
)
INK = "#22303c"
MUTED = "#7b8794"
ACCENT = "#c8451b"
# Okabe and Ito's colours, which colour-blind readers can tell apart, and four more.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8c6d31"),
    *("#6a3d9a", "#7f7f7f", "#b2b200"),
)
_STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.prop_cycle": cycler(color=PALETTE),
    "legend.frameon": False,
    # A long label comes out wider in a PDF than in the picture for which it was laid out.
    "figure.constrained_layout.w_pad": 0.1,
    # Class and sample names are users' text, not formulas.
    "text.parse_math": False,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
}
# Half the time of the default level, for files that are a twentieth larger.
_PNG = {"compress_level": 3}
_PICTURE_PX = 64
_MOST_DOTS = 5000
# All threads share rcParams, and two that overlapped would restore each other's.
_LOCK = threading.RLock()


@contextmanager
def styled() -> Iterator[None]:
    """Put `@styled()` on each function that builds a figure. The user's rcParams return after."""
    with _LOCK, matplotlib.style.context(["default", _STYLE, _fonts()]):
        yield


@cache
def _fonts() -> dict[str, list[str]]:
    """The font's common letters, and then all of it.

    A PDF holds the letters that it uses. Picking them from all 6,000 takes longer than drawing.
    """
    whole = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")
    name = content_hash(f"{whole.stat().st_size} {matplotlib.__version__} {_COMMON}".encode())
    if not (part := Path(matplotlib.get_cachedir(), f"volclass-{name[:16]}.ttf")).exists():
        from fontTools import subset

        with replacing(part) as draft:
            subset.main([str(whole), f"--output-file={draft}", *_COMMON])
    fontManager.ttflist.append(FontEntry(str(part), name="volclass"))
    return {"font.family": ["volclass", FONT]}


class StyledFigure(Figure):
    """A figure that keeps its look when drawn later, as matplotlib makes ticks only then."""

    def draw(self, renderer: RendererBase) -> None:
        # A file's fonts are written after the drawing. Under other settings its text is blank.
        of_formats = dict(matplotlib.rcParams.find_all(r"^(pdf|ps|svg)\."))
        with styled(), matplotlib.rc_context(of_formats):
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        """A notebook shows it even if pyplot was never imported."""
        return to_png(self)


def new_figure(width_in: float = 7, height_in: float = 3.5) -> Figure:
    return StyledFigure(figsize=(width_in, height_in), layout="constrained")


@styled()
def to_png(figure: Figure, dpi: int = 130) -> bytes:
    if engine := figure.get_layout_engine():
        own_dpi, figure.dpi = figure.dpi, dpi
        engine.execute(figure)
        figure.dpi = own_dpi
    buffer = io.BytesIO()
    with _as_laid_out(figure):
        figure.savefig(buffer, format="png", dpi=dpi, metadata={"Software": None}, pil_kwargs=_PNG)
    return buffer.getvalue()


@styled()
def save_pdf(figure: Figure, path: Path) -> None:
    """For print, as `to_png` laid it out. With no date in it, the same figure is the same file."""
    # Pictures go in as they are. Enlarged, they would only be slower to write and bigger.
    for image in (image for axes in figure.axes for image in axes.images):
        if min(image.get_size()) >= _PICTURE_PX:
            image.set_interpolation("none")
    # As shapes, 100,000 events would take 20 MB, and a reader many seconds to show.
    figure.suppressComposite = True
    for axes in figure.axes:
        marked = [line for line in axes.lines if line.get_linestyle() == "None"]
        places = [*(one.get_offsets() for one in axes.collections), *map(Line2D.get_xydata, marked)]
        if sum(len(np.asarray(some)) for some in places) > _MOST_DOTS:
            for dots in [*axes.collections, *marked]:
                dots.set_rasterized(True)
            # Or each series would be a picture of its own.
            figure.suppressComposite = False
    with matplotlib.rc_context({"pdf.fonttype": 42}), _as_laid_out(figure):
        figure.savefig(path, dpi=300, metadata={"CreationDate": None})


@contextmanager
def _as_laid_out(figure: Figure) -> Iterator[None]:
    """A figure that has a layout engine is drawn twice each time it is saved."""
    engine = figure.get_layout_engine()
    figure.set_layout_engine(None)
    try:
        yield
    finally:
        figure.set_layout_engine(engine)


class _DateTicks(Formatter):
    """The day or year stands under the tick at which it begins.

    Matplotlib's concise dates name only the last tick's, which is often the day after the data.
    """

    _PATTERNS = (
        (365, "%Y", ""),
        (28, "%b", "%Y"),
        (1, "%d %b", "%Y"),
        (0.99 / 1440, "%H:%M", "%Y-%m-%d"),
        (0, "%H:%M:%S", "%Y-%m-%d"),
    )

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{num2date(x, UTC):%Y-%m-%d %H:%M:%S}"

    def format_ticks(self, values: list[float]) -> list[str]:
        step_days = np.diff(values).max() if len(values) > 1 else 0
        own, wider = next(pair for days, *pair in self._PATTERNS if step_days >= days)
        times = [num2date(value, UTC) for value in values]
        under = ["", *(time.strftime(wider) for time in times)]
        return [
            time.strftime(own) + f"\n{this}" * (this != last)
            for time, (last, this) in zip(times, pairwise(under), strict=True)
        ]


def date_axis(axes: Axes) -> None:
    axes.xaxis.set(major_locator=AutoDateLocator(UTC, 3, 9), major_formatter=_DateTicks())


def class_colours(classes: Sequence[str]) -> dict[str, str]:
    """The same colour for a class in every figure, whatever the order of `classes`."""
    return {name: PALETTE[rank % len(PALETTE)] for rank, name in enumerate(sorted(classes))}


@styled()
def feature_strip(values: np.ndarray) -> bytes:
    """Standardised features as bars: the picture of an item that has no other."""
    figure = new_figure(1.3, 1.3)
    axes = figure.subplots()
    axes.bar(range(len(values)), values)
    axes.set(ylim=(-3, 3), xticks=[], yticks=[])
    return to_png(figure)
