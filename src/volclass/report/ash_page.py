"""The page that a petrologist hands on: shares, overlays, sizes, and grains with their reasons."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgb

from volclass.ash.componentry import SAMPLE_KEYS, Componentry, SampleShares, unfamiliar_warnings
from volclass.ash.pictures import reading_notes
from volclass.core.errors import InputError
from volclass.core.files import write_text
from volclass.core.plotting import class_colours
from volclass.models.ash_analysis import Analysis
from volclass.models.card import SYNTHETIC_WARNING
from volclass.report.ash_shares import overview_blocks, recycled_note, sample_blocks, sizes_plot
from volclass.report.page import (
    Block,
    DataTable,
    Folded,
    Gallery,
    Heading,
    Paragraph,
    Picture,
    Section,
    render_page,
)

_TITLE = "Ash componentry"
_SHOWN_PER_CLASS = 48
_SHOWN_DOUBTFUL = 10
_GALLERY_PX = 170
_METHOD = (
    "Shares are corrected for how the model confused classes on grains that it had not seen, and "
    "by any grains that a person checked. Intervals hold counting error, and how that confusion "
    "differs between samples. The raw count is the plain share of the model's labels."
)


def check_page(path: Path) -> None:
    """Refuse, before the work starts, to replace anything but an earlier page of componentry."""
    content = path.read_bytes() if path.is_file() else b""
    if content and f"<title>{_TITLE}</title>".encode() not in content:
        raise InputError(f"{path} is some other page, which would be lost. Choose another name.")


def write_sample_page(analysis: Analysis, path: Path) -> None:
    componentry = analysis.componentry
    summary = [
        *overview_blocks(componentry),
        Paragraph(f"Model: {analysis.card.title}. {_METHOD}"),
        *recycled_note(componentry),
        *map(Paragraph, reading_notes(analysis.remarks)),
    ]
    if analysis.problems:
        names = [Path(name).name for name in analysis.problems]
        left_out = pd.DataFrame({"File": names, "Why": list(analysis.problems.values())})
        summary.append(DataTable(left_out, f"{len(left_out)} left out"))
    sections = [Section("Summary", summary, analysis.card.synthetic)]
    sections += [_sample_section(analysis, sample) for sample in componentry.samples]
    notices = [SYNTHETIC_WARNING] * analysis.card.synthetic + unfamiliar_warnings(componentry)
    write_text(render_page(_TITLE, sections, notices), path)


def write_labelled_page(componentry: Componentry, path: Path, synthetic: bool) -> None:
    blocks = [
        Paragraph("A person labelled these grains. Intervals hold counting error alone."),
        *overview_blocks(componentry),
        *(block for sample in componentry.samples for block in sample_blocks(componentry, sample)),
        *recycled_note(componentry),
    ]
    write_text(render_page(_TITLE, [Section("Labelled grains", blocks, synthetic)]), path)


def _sample_section(analysis: Analysis, sample: SampleShares) -> Section:
    keys = [getattr(sample, key) for key in SAMPLE_KEYS]
    grains = analysis.grains[analysis.grains[SAMPLE_KEYS].eq(keys).all(axis=1)]
    labels = _best_labels(grains)
    doubtful = analysis.most_doubtful(grains, _SHOWN_DOUBTFUL)
    blocks = [
        *sample_blocks(analysis.componentry, sample),
        *(_overlay(analysis, file) for file in grains["source"].unique() if file in analysis.scans),
        Heading("Grain sizes"),
        sizes_plot(grains, analysis.card.classes),
        Heading("The most doubtful grains"),
        Gallery(_portraits(analysis, doubtful), width_px=_GALLERY_PX),
        Heading("Grains by class, the surest first"),
        *(_gallery(analysis, str(name), rows) for name, rows in grains.groupby(labels)),
    ]
    return Section(sample.title, blocks, analysis.card.synthetic)


def _best_labels(grains: pd.DataFrame) -> pd.Series:
    return grains["truth"].mask(grains["truth"] == "", grains["label"])


def _overlay(analysis: Analysis, file: str) -> Picture:
    scan, colours = analysis.scans[file], class_colours(analysis.card.classes)
    on_scan = analysis.pictures[analysis.pictures["source"] == file]
    labels = _best_labels(on_scan.join(analysis.predictions.label).set_index("part"))
    outlines = labels.map(colours).reindex(range(len(scan.found.whole)), fill_value="grey")
    picture = scan.overlay([tuple(round(255 * part) for part in to_rgb(one)) for one in outlines])
    caption = f"{Path(file).name}: {scan.summary}. Outlines have the colours of the classes below."
    return Picture(picture, caption)


def _gallery(analysis: Analysis, name: str, grains: pd.DataFrame) -> Block:
    probabilities = analysis.grain_predictions.probabilities[name][grains.index]
    ranked = grains.loc[probabilities.sort_values(ascending=False).index]
    steps = np.linspace(0, len(ranked) - 1, min(len(ranked), _SHOWN_PER_CLASS)).round().astype(int)
    caption = f"{len(steps)} of them, evenly spaced in confidence." * (len(steps) < len(ranked))
    gallery = Gallery(_portraits(analysis, ranked.iloc[steps]), caption, _GALLERY_PX)
    return Folded(f"{name}: {len(ranked)} grains", [gallery])


def _portraits(analysis: Analysis, grains: pd.DataFrame) -> list[Picture]:
    found, pictures = analysis.grain_predictions.take(grains.index), []
    for grain, top in zip(grains.to_dict("records"), found.probabilities.max(axis=1), strict=True):
        marks = [flag for flag in found.flags if grain[flag]]
        marks += [f"checked: {grain['truth']}"] * bool(grain["truth"])
        caption = ", ".join([f"{grain['label']} {top:.0%}", *map(str, marks)])
        name = Path(grain["image"]).stem.removeprefix(f"{Path(grain['source']).stem}_")
        pictures.append(Picture(grain["portrait"], caption, [*grain["reasons"], name]))
    return pictures
