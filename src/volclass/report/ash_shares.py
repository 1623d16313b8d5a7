"""A componentry and its grain sizes, as figures and blocks of a report."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from volclass.ash.componentry import (
    Componentry,
    SampleShares,
    labelled_componentry,
    one_row_a_grain,
)
from volclass.ash.verdicts import change_lines, counts_line, not_compared, share_rows, watch_lines
from volclass.core.plotting import INK, MUTED, class_colours, date_axis, new_figure, styled
from volclass.core.verdicts import leading_classes
from volclass.datasets.dataset import Dataset
from volclass.datasets.splitting import join_labels
from volclass.report.ash_grains import UNLABELLED
from volclass.report.page import (
    Block,
    DataTable,
    Finding,
    Folded,
    Gallery,
    Heading,
    Notice,
    Paragraph,
    Picture,
    Plot,
    Section,
)

_MOST_BARS = 60
_RECYCLED = (
    "Fresh-looking grains may be recycled from earlier eruptions. Telling recycled juveniles from "
    "new magma usually takes an SEM; no light microscope picture can settle it."
)
_EXAMPLES = 8
_NO_LABEL = "no label"


def ash_section(dataset: Dataset) -> Section:
    items, left_out = dataset.items().reset_index(), dataset.measured.left_out.reset_index()
    # Grains that were rated for being doubtful would bias the shares, and have no truth.
    truth = join_labels(dataset).truth
    if not (truth := truth[truth.any(axis=1)]).empty:
        leading = leading_classes(truth, items.set_index("item")["label"])
        items["label"] = items["item"].map(leading).fillna("")
    grains = one_row_a_grain(items.assign(truth=items["label"]))
    grains = grains.assign(label=grains["truth"].replace("", _NO_LABEL))
    summary = f"{len(items)} pictures of {len(grains)} grains; {len(left_out)} could not be used."
    blocks: list[Block] = [Paragraph(summary)]
    if len(left_out):
        blocks.append(Folded("What was left out, and why", [DataTable(left_out)]))
    if len(grains):
        blocks += [_counts(grains), *_examples(dataset, grains)]
    answers = []
    if (found := labelled_componentry(items, dataset.params.componentry)).samples:
        blocks += _componentry(found)
        answers.append(_latest_shares(dataset.name, found))
    return Section(f"Ash: {dataset.name}", blocks, dataset.synthetic, answers)


def overview_blocks(componentry: Componentry) -> list[Block]:
    """All samples side by side, and the change with time."""
    watch, latest = componentry.settings.watch, componentry.samples[-_MOST_BARS:]
    caption = "Shares by number of grains, with 95% intervals. "
    if any(sample.shares["share"].isna().any() for sample in latest):
        caption += "Where the model alone cannot tell, there is only the interval."
    if len(latest) < len(componentry.samples):
        caption += f" Only the last {_MOST_BARS} samples are drawn."
    blocks: list[Block] = [Plot("shares", _shares_figure(latest), caption, componentry.table())]
    series = componentry.series()
    if len({sample.date for one in series for sample in one}) > 1:
        caption = f"The {watch} share by date, with 95% intervals."
        blocks.append(Plot("trend", _trend_figure(series, watch), caption))
    return [*blocks, *map(Paragraph, [*change_lines(componentry), *not_compared(componentry)])]


def sample_blocks(componentry: Componentry, sample: SampleShares) -> list[Block]:
    verdict, *more = watch_lines(sample, componentry.settings) or [""]
    table = DataTable(share_rows(sample), f"{sample.title}: {counts_line(sample)}")
    return [Notice(verdict), table, Paragraph(" ".join(more))] if verdict else [table]


def recycled_note(componentry: Componentry) -> list[Block]:
    """Only where there is a juvenile class."""
    classes = "/".join(name for sample in componentry.samples for name in sample.evidence)
    return [Paragraph(_RECYCLED)] if "juvenile" in classes.casefold() else []


@styled()
def sizes_plot(grains: pd.DataFrame, classes: Sequence[str]) -> Plot:
    """Grains by size and `label`, in φ if every grain's file had a scale."""
    scaled = "phi" in grains and grains["phi"].notna().all()
    sizes = grains["phi" if scaled else "diameter_px"]
    colours = class_colours(classes)
    if not grains["label"].isin(classes).all():
        grains = grains.assign(
            label=grains["label"].where(grains["label"].isin(classes), UNLABELLED)
        )
        colours[UNLABELLED] = MUTED
    figure = new_figure(7, 2.3)
    axes = figure.subplots()
    by_class = [sizes[grains["label"] == name] for name in colours]
    axes.hist(by_class, 16, stacked=True, color=list(colours.values()), label=list(colours))
    unit = "φ; larger grains lie to the left" if scaled else "pixels"
    axes.set(xlabel=f"Diameter ({unit})", ylabel="Grains")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.legend(loc="outside right upper")
    column, unit = ("diameter_um", "µm") if scaled else ("diameter_px", "pixels")
    small, middle, large = grains[column].quantile([0.1, 0.5, 0.9])
    caption = (
        f"Diameters of circles of equal area, by label. By number, the median is "
        f"{middle:.0f} {unit}, and eight in ten lie between {small:.0f} and {large:.0f}."
    )
    return Plot("grain_sizes", figure, caption if scaled else f"{caption} No scale was given.")


@styled()
def _shares_figure(samples: Sequence[SampleShares]) -> Figure:
    """A panel for each class and a bar for each sample."""
    colours = class_colours(list(samples[0].shares.index))
    figure = new_figure(8, 0.9 + 0.32 * len(samples))
    panels = figure.subplots(1, len(colours), sharex=True, sharey=True, squeeze=False)[0]
    rows = np.arange(len(samples))
    for axes, (name, colour) in zip(panels, colours.items(), strict=True):
        shares = pd.DataFrame([sample.shares.loc[name] for sample in samples])
        axes.barh(rows, shares["share"], 0.6, color=colour)
        axes.hlines(rows, shares["low"], shares["high"], INK, linewidth=1.2)
        axes.set(title=name, xlim=(0, 1), xticks=[0, 0.5, 1], ylim=(len(rows) - 0.4, -0.6))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    panels[0].set_yticks(rows, [sample.title[:48] for sample in samples])
    return figure


@styled()
def _trend_figure(series: Sequence[Sequence[SampleShares]], watch: str) -> Figure:
    """One class's share by date, with a line for each volcano and size fraction."""
    names = [f"{one[0].volcano} {one[0].size_fraction}".strip() for one in series]
    figure = new_figure(7, 2.8)
    axes = figure.subplots()
    if len(series) == 1:  # Another colour would be read as another class's.
        axes.set_prop_cycle(color=[class_colours(list(series[0][0].shares.index))[watch]])
    for name, samples in zip(names, series, strict=True):
        rows = pd.DataFrame(
            {"date": pd.Timestamp(one.date), **one.shares.loc[watch]} for one in samples
        )
        (line,) = axes.plot(rows["date"], rows["share"], marker="o", label=name or "not stated")
        axes.vlines(rows["date"], rows["low"], rows["high"], line.get_color())
    axes.set(ylabel=f"{watch} share", ylim=(0, None))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    date_axis(axes)
    if any(names):
        figure.legend(loc="outside right upper")
    return figure


def _counts(grains: pd.DataFrame) -> DataTable:
    samples = grains.reindex(columns=["sample"], fill_value="")["sample"].replace("", "not stated")
    counts = pd.crosstab(samples.rename("Sample"), grains["label"])
    return DataTable(counts.reset_index(), "Grains by sample and class")


def _examples(dataset: Dataset, grains: pd.DataFrame) -> list[Block]:
    chosen = grains.sample(frac=1, random_state=0).groupby("label").head(_EXAMPLES)
    views = dataset.views(list(chosen["item"]), full=False)
    return [
        Gallery([Picture(views[item].pictures["thumbnail"], "") for item in items], str(label), 100)
        for label, items in chosen.groupby("label")["item"]
    ]


def _latest_shares(name: str, found: Componentry) -> Finding:
    sample, changes = found.samples[-1], found.changes()
    rows = share_rows(sample)[["Class", "Share", "95% interval"]].to_numpy()
    shares = ", ".join(f"{label} {share} ({interval})" for label, share, interval in rows)
    lines = [f"{sample.title}: {shares}."]
    lines += [*change_lines(found)[-1:], *not_compared(found)] * (not changes.empty)
    return Finding(f"Shares: {name}", " ".join(lines), bool(changes["changed"].tail(1).any()))


def _componentry(found: Componentry) -> list[Block]:
    tables = [block for sample in found.samples for block in sample_blocks(found, sample)]
    return [
        Heading("Componentry of the labelled grains"),
        *overview_blocks(found),
        Folded("Each sample's shares and detection limit", tables),
        *recycled_note(found),
    ]
