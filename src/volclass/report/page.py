"""Typed blocks, and the single HTML file that they make."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from importlib.resources import files
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from volclass import __version__
from volclass.core.plotting import to_png


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Notice:
    """Something that the reader must not miss."""

    text: str


@dataclass(frozen=True)
class Finding:
    """An answer in a sentence or two. One that is `notable` stands out."""

    subject: str
    text: str
    notable: bool = False


@dataclass(frozen=True)
class Findings:
    findings: Sequence[Finding]


@dataclass(frozen=True)
class Link:
    """To a file beside the page."""

    text: str
    file: str


@dataclass(frozen=True)
class Timeline:
    """What `timeline.js` draws. A page has one at most."""

    data: Mapping[str, Any]
    caption: str

    @property
    def plotly(self) -> str:
        return files("plotly").joinpath("package_data/plotly.min.js").read_text(encoding="utf-8")


@dataclass(frozen=True)
class Picture:
    """A PNG or JPEG."""

    image: bytes
    caption: str
    detail: Sequence[str] = ()


@dataclass(frozen=True)
class Plot:
    """A matplotlib figure, shown as a PNG. `name` says what it is, once in its section."""

    name: str
    figure: Figure
    caption: str
    numbers: pd.DataFrame | None = None
    """What it shows, without the index. They are saved beside it."""

    @cached_property
    def image(self) -> bytes:
        return to_png(self.figure)


@dataclass(frozen=True)
class Gallery:
    """Pictures side by side, each at least `width_px` wide."""

    pictures: Sequence[Picture]
    caption: str = ""
    width_px: int = 140


@dataclass(frozen=True)
class DataTable:
    """A table without its index; floats get `decimals` places. Long tables scroll."""

    rows: pd.DataFrame
    caption: str = ""
    decimals: int = 2
    shading: Mapping[tuple[int, str], str] = field(default_factory=dict)
    """Cell shading by (row position, column): poor, moderate, good or excellent."""
    name: str = ""
    """That of its CSV file, if it is worth one."""


@dataclass(frozen=True)
class Folded:
    """Blocks that stay hidden until the reader opens them."""

    summary: str
    blocks: Sequence["Block"]


_Words = Heading | Paragraph | Notice | Findings | Link
Block = _Words | Picture | Plot | Timeline | Gallery | DataTable | Folded


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    synthetic: bool = False
    answers: Sequence[Finding] = ()
    """What it comes to, for the opening of a project's report."""


def render_page(
    title: str, sections: Sequence[Section], notices: Sequence[str] = (), about: str = ""
) -> str:
    """One dated HTML page that loads nothing else. All text is escaped."""
    environment = Environment(
        loader=PackageLoader("volclass.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "data_url": _data_url,
        "cell": _cell,
        "commands": _commands,
        "kind": lambda b: type(b).__name__,
    }
    made = f"Made {datetime.now(UTC):%Y-%m-%d %H:%M} UTC by volclass {__version__}."
    scripted = any(isinstance(block, Timeline) for part in sections for block in part.blocks)
    return environment.get_template("page.html").render(
        title=title, sections=sections, notices=notices, about=f"{made} {about}", scripted=scripted
    )


def _data_url(image: bytes) -> str:
    kind = "png" if image.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def _commands(html: str) -> str:
    """Messages are shared with the terminal, where a command stands between backticks."""
    return re.sub("`([^`]+)`", r"<code>\1</code>", str(html))


def _cell(value: object, decimals: int) -> str:
    if pd.isna(value):
        return "\N{EN DASH}"
    return f"{value:z.{decimals}f}" if isinstance(value, float) else str(value)
