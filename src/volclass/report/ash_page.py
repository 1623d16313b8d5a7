"""The page that a petrologist hands on: shares, overlays, sizes, and grains with their reasons."""

from pathlib import Path

import numpy as np
import pandas as pd

from volclass.ash.componentry import SAMPLE_KEYS, Componentry, SampleShares
from volclass.ash.pictures import reading_notes
from volclass.ash.verdicts import unfamiliar_warnings
from volclass.core.errors import InputError
from volclass.core.files import write_text
from volclass.core.plotting import class_colours
from volclass.models.ash_analysis import Analysis
from volclass.models.card import SYNTHETIC_WARNING
from volclass.models.reasons import top_two
from volclass.report.ash_grains import above_exemplars, overlay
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

TITLE = "Ash componentry"
_SHOWN_PER_CLASS = 48
_SHOWN_DOUBTFUL = 10
_GALLERY_PX = 170
CHECKED_METHOD = (
    "Shares rest on the grains that a person labelled, which were picked at random. A model that "
    "learns from those labels narrows the intervals as far as it agrees with them."
)
_MODEL_METHOD = (
    "With no checked grains, shares are corrected for how the model confused classes on grains "
    "that it had not seen. Intervals hold counting error, and how that confusion differs between "
    "samples."
)
_EXEMPLARS = (
    "Below each grain are the training grains most like it: two with its label, and then one with "
    "the runner-up's. Their frames have the classes' colours."
)


def check_page(path: Path) -> None:
    """Refuse, before the work starts, to replace anything but an earlier page of componentry."""
    content = path.read_bytes() if path.is_file() else b""
    if content and f"<title>{TITLE}</title>".encode() not in content:
        raise InputError(f"{path} is some other page, which would be lost. Choose another name.")


def write_sample_page(analysis: Analysis, path: Path) -> None:
    componentry = analysis.componentry
    methods = {CHECKED_METHOD if one.checked else _MODEL_METHOD for one in componentry.samples}
    summary = [
        *overview_blocks(componentry),
        Paragraph(f"Model: {analysis.card.title}. {' '.join(sorted(methods))}"),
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
    write_text(render_page(TITLE, sections, notices), path)


def write_labelled_page(componentry: Componentry, path: Path, synthetic: bool) -> None:
    blocks = [
        Paragraph("A person labelled these grains. Intervals hold counting error alone."),
        *overview_blocks(componentry),
        *(block for sample in componentry.samples for block in sample_blocks(componentry, sample)),
        *recycled_note(componentry),
    ]
    write_text(render_page(TITLE, [Section("Labelled grains", blocks, synthetic)]), path)


def _sample_section(analysis: Analysis, sample: SampleShares) -> Section:
    keys = [getattr(sample, key) for key in SAMPLE_KEYS]
    grains = analysis.grains[analysis.grains[SAMPLE_KEYS].eq(keys).all(axis=1)]
    grains = grains.assign(label=_best_labels(grains))
    blocks = [
        *sample_blocks(analysis.componentry, sample),
        *(_overlay(analysis, file) for file in grains["source"].unique() if file in analysis.scans),
        Heading("Grain sizes"),
        sizes_plot(grains, analysis.card.classes),
    ]
    if len(doubtful := analysis.most_doubtful(grains, _SHOWN_DOUBTFUL)):
        blocks.append(Heading("The most doubtful grains" + " left" * bool(sample.checked)))
        blocks.append(_portraits(analysis, doubtful))
    blocks.append(Heading("Grains by class, the surest first"))
    blocks += [_gallery(analysis, str(name), rows) for name, rows in grains.groupby("label")]
    return Section(sample.title, blocks, analysis.card.synthetic)


def _best_labels(grains: pd.DataFrame) -> pd.Series:
    return grains["truth"].mask(grains["truth"] == "", grains["label"])


def _overlay(analysis: Analysis, file: str) -> Picture:
    scan, colours = analysis.scans[file], class_colours(analysis.card.classes)
    on_scan = analysis.pictures[analysis.pictures["source"] == file]
    labels = _best_labels(on_scan.join(analysis.predictions.label).set_index("part"))
    return overlay(
        scan.preview,
        [outline * scan.preview_scale for outline in scan.found.whole],
        list(labels.reindex(range(len(scan.found.whole)), fill_value="")),
        colours,
        f"{Path(file).name}: {scan.summary}. The key counts labels, which is not the estimate.",
    )


def _gallery(analysis: Analysis, name: str, grains: pd.DataFrame) -> Block:
    sureness = analysis.grain_predictions.probabilities[name][grains.index] + grains["truth"].ne("")
    ranked = grains.loc[sureness.sort_values(ascending=False).index]
    steps = np.linspace(0, len(ranked) - 1, min(len(ranked), _SHOWN_PER_CLASS)).round().astype(int)
    caption = f"{len(steps)} of them, evenly spaced in confidence. " * (len(steps) < len(ranked))
    gallery = _portraits(analysis, ranked.iloc[steps], caption)
    return Folded(f"{name}: {len(ranked)} grains", [gallery])


def _portraits(analysis: Analysis, grains: pd.DataFrame, caption: str = "") -> Gallery:
    found, classifier = analysis.grain_predictions.take(grains.index), analysis.classifier
    vectors = np.array([found.vectors[at] for at in grains.index])
    probabilities, colours = found.probabilities.to_numpy(), class_colours(found.classes)
    reasons, pictures, any_alike = classifier.reasons(vectors, probabilities), [], False
    for at, grain in enumerate(grains.to_dict("records")):
        on_scan = grain["source"] in analysis.scans
        name = f"Grain {grain['part'] + 1}" if on_scan else Path(grain["image"]).stem
        if grain["truth"]:
            pictures.append(Picture(grain["portrait"], f"checked: {grain['truth']}", [name]))
            continue
        alike = [
            (picture, colours[found.classes[label]])
            for label, count in zip(top_two(probabilities)[at], (2, 1), strict=True)
            for picture in classifier.exemplars.nearest(vectors[at], label, count)
        ]
        any_alike |= bool(alike)
        flags = [str(flag) for flag in found.flags if grain[flag]]
        title = ", ".join([f"{grain['label']} {probabilities[at].max():.0%}", *flags])
        moved = [f"Before your checks: {grain['unaided']}"] * (grain["unaided"] != grain["label"])
        picture = above_exemplars(grain["portrait"], alike)
        pictures.append(Picture(picture, title, [*reasons[at], *moved, name]))
    return Gallery(pictures, caption + _EXEMPLARS * any_alike, _GALLERY_PX)
