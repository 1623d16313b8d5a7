"""The report's section on one study: its soft labels, with their figures."""

import math

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from volclass.core.labelled import match_names
from volclass.core.plotting import INK, class_colours, new_figure, styled
from volclass.datasets import listing, open_dataset
from volclass.labels.ratings import Ratings, cautions
from volclass.pipeline.folder import Project
from volclass.pipeline.input_params import NO_DATA_SET
from volclass.pipeline.records import Agreement, CheckedRatings, SoftLabels
from volclass.report.page import (
    Block,
    DataTable,
    Folded,
    Gallery,
    Heading,
    Notice,
    Paragraph,
    Picture,
    Plot,
    Section,
)
from volclass.report.rater_agreement import agreement_answer, agreement_blocks, rater_blocks
from volclass.report.wording import noun_of

_MOST_PANELS = 6
_MOST_ROWS = 200
_MOST_COMMENTS = 6
_CERTAIN = 0.95
_KEYS = ["batch", "event"]
_MOST_BATCHES_NAMED = 12
_MOST_HISTOGRAMS = 20


def study_section(project: Project, name: str) -> Section:
    ratings = (everything := CheckedRatings.of(project, name).ratings()).by_people
    rated = project.params.ratings[name].rates
    noun = noun_of("" if rated == NO_DATA_SET else listing(project, rated)[0])
    blocks: list[Block] = [*map(Notice, cautions(ratings, project.params.soft_labels.method))]
    if excluded := project.params.ratings[name].exclude_raters:
        blocks.append(Notice(f"Left out of everything here by params.yaml: {', '.join(excluded)}."))
    if not ratings.scored.empty:
        record = Agreement.of(project, name)
        blocks = [
            _overview(ratings, noun, len(everything.table) - len(ratings.table)),
            *blocks,
            *agreement_blocks(ratings, record, noun),
            *rater_blocks(ratings, record, name, noun),
            *_label_blocks(project, name, ratings, noun),
        ]
    answers = [] if ratings.scored.empty else [agreement_answer(ratings, record, noun)]
    return Section(f"Ratings: {name}", blocks, project.study_is_synthetic(name), answers)


def _overview(ratings: Ratings, noun: str, covered: int) -> Paragraph:
    scored = ratings.scored
    events = scored.groupby(["batch", "event"]).ngroups
    text = (
        f"{noun.capitalize()}s: {events:,}. Batches: {scored['batch'].nunique():,}. "
        f"Raters: {scored['rater'].nunique():,}. Answers: {len(scored):,}."
    )
    text += f" The labels of families cover {covered:,} more {noun}s." * bool(covered)
    if "finished" in scored:
        stopped = scored["finished"].str.lower().isin(["0", "0.0", "false", "no"])
        if unfinished := scored.loc[stopped, "rater"].nunique():
            text += (
                f" Raters who did not finish: {unfinished}; the answers that they gave are used."
            )
    return Paragraph(text)


def _label_blocks(project: Project, study: str, ratings: Ratings, noun: str) -> list[Block]:
    record = SoftLabels.of(project, study)
    answered = pd.MultiIndex.from_frame(ratings.events[_KEYS])
    details = record.details[record.details.index.isin(answered)]
    labels, weighted, paper = (
        of.loc[details.index, ratings.classes]
        for of in (record.labels, record.weighted, record.paper)
    )
    if details["raters"].max() == 1 and labels.max(axis=1).min() > _CERTAIN:
        counts = labels.idxmax(axis=1).value_counts().rename_axis("Class")
        table = DataTable(counts.reset_index(name=f"{noun.capitalize()}s"), name="label_counts")
        return [Heading("Labels"), table]
    settings = project.params.soft_labels
    other, others = ("weighted", weighted) if settings.method == "paper" else ("paper", paper)
    events = _event_rows(labels, details, ratings)
    beside = f"By the {other} method"
    both = events.assign(**{beside: _describe(others.loc[events.index[:_MOST_ROWS]])})
    ambiguous = events[events["Probability"] <= 0.5]
    summary = f"By the {settings.method} method, at a temperature of {settings.temperature:g}."
    if (stability := details["stability"].dropna()).size:
        summary += (
            f" When the raters are resampled, {(stability >= 0.95).sum():,} of {len(stability):,} "
            "labels keep their top class in at least 95% of the draws."
        )
    return [
        Heading("Soft labels"),
        Paragraph(summary),
        Plot(
            f"{settings.method}_labels",
            _heatmap(labels, noun),
            f"Every {noun}'s label.",
            labels.reset_index(),
        ),
        Plot(
            f"{other}_labels",
            _heatmap(others, noun, labels),
            f"{beside}, in the same order.",
            others.reset_index(),
        ),
        Plot(
            "label_histograms",
            _histograms(labels, noun),
            f"{noun.capitalize()}s by their probability of a class.",
        ),
        Folded("The labels, with their uncertainty", [_event_table(both, noun)]),
        Heading(f"Ambiguous {noun}s"),
        Paragraph(f"{len(ambiguous):,} of {len(events):,} {noun}s have no class above 50%."),
        *_panels(project, study, ambiguous),
        *([_event_table(ambiguous, noun)] if len(ambiguous) else []),
        *_method_differences(weighted, paper, noun),
    ]


def _describe(labels: pd.DataFrame) -> pd.Series:
    """Each event's three likeliest classes, as in `VT 45%, LP 30%, HYB 20%`."""
    text = []
    for shares in labels.to_numpy():
        likeliest = np.argsort(-shares, kind="stable")[:3]
        named = (f"{labels.columns[n]} {shares[n]:.0%}" for n in likeliest if shares[n] > 0.005)
        text.append(", ".join(named).replace(" ", "\N{NO-BREAK SPACE}"))
    return pd.Series(text, labels.index, dtype=str)


def _event_rows(labels: pd.DataFrame, details: pd.DataFrame, ratings: Ratings) -> pd.DataFrame:
    """One row per event, the most ambiguous first."""
    top = np.arange(len(labels)), labels.to_numpy().argmax(axis=1)
    ends = {end: details[[f"{name}_{end}" for name in labels]] for end in ("low", "high")}
    rows = {
        "Raters": details["raters"].astype(int),
        "Probability": labels.max(axis=1),
        "Low": ends["low"].to_numpy()[top],
        "High": ends["high"].to_numpy()[top],
        "Stability": details["stability"],
        "Label": _describe(labels.loc[labels.max(axis=1).nsmallest(_MOST_ROWS).index]),
        "Comments": _comments(ratings),
    }
    return pd.DataFrame(rows, index=labels.index).sort_values("Probability", kind="stable")


def _comments(ratings: Ratings) -> pd.Series:
    said = ratings.table.set_index(_KEYS).filter(["comment", "other_description"])
    remarks = said.stack().dropna().droplevel(-1).astype(str)
    quoted = "“" + remarks.str.replace(r"(?s)^(.{300}).+", r"\1…", regex=True) + "”"
    return quoted.groupby(level=_KEYS).agg(lambda text: " ".join(text.unique()[:_MOST_COMMENTS]))


def _event_table(events: pd.DataFrame, noun: str) -> DataTable:
    rows = events.head(_MOST_ROWS).dropna(how="all", axis=1)
    caption = "The most ambiguous first"
    caption += f", as far as row {_MOST_ROWS}." if len(events) > _MOST_ROWS else "."
    if "Low" in rows:
        caption += (
            " Low and High are the 95% range of the top class's probability when raters are "
            "resampled; Stability is how often that class stays on top."
        )
    rows.insert(0, "Label", rows.pop("Label"))
    return DataTable(
        rows.fillna({"Comments": ""}).reset_index(names=["Batch", noun.capitalize()]), caption
    )


def _panels(project: Project, study: str, ambiguous: pd.DataFrame) -> list[Block]:
    if (data_set := project.params.ratings[study].rates) == NO_DATA_SET:
        return []
    dataset = open_dataset(project, data_set)
    events = ambiguous.head(_MOST_ROWS).reset_index()
    events["item"] = match_names(list(events["event"]), list(dataset.items().index))
    shown = events.dropna(subset="item").head(_MOST_PANELS).fillna({"Comments": ""})
    if shown.empty:
        return []
    views = dataset.views(list(shown["item"].unique()))
    pictures = [
        Picture(views[row.item].pictures["main"], f"{row.event}: {row.Label}", [row.Comments])
        for row in shown.itertuples()
    ]
    return [Gallery(pictures, "The most ambiguous, with raters' comments.", dataset.panel_px)]


def _method_differences(weighted: pd.DataFrame, paper: pd.DataFrame, noun: str) -> list[Block]:
    measured = paper.max(axis=1) > paper.min(axis=1)
    blocks: list[Block] = [Heading("Where the two methods differ")]
    if uniform := (~measured).sum():
        blocks.append(
            Paragraph(
                f"The paper's method needs measured agreement, and gives {uniform:,} of "
                f"{len(paper):,} {noun}s the same probability for every class."
            )
        )
    return blocks + (_disputes(weighted[measured], paper[measured], noun) if measured.any() else [])


def _disputes(weighted: pd.DataFrame, paper: pd.DataFrame, noun: str) -> list[Block]:
    distance = (weighted - paper).abs().sum(axis=1) / 2
    disputed = weighted.idxmax(axis=1) != paper.idxmax(axis=1)
    order = (distance + disputed).nlargest(max(5, min(disputed.sum(), _MOST_ROWS))).index
    rows = {
        "Weighted": _describe(weighted.loc[order]),
        "Paper": _describe(paper.loc[order]),
        "Difference": distance[order],
    }
    return [
        Paragraph(
            "The paper's method pulls an unreliable class towards neutral, which can lift a class "
            "that everyone rejected. The weighted method weights raters, not classes. "
            f"They give {disputed.sum():,} of {len(weighted):,} {noun}s a different top class, and "
            f"place {distance.mean():.0%} of a label's probability differently on average."
        ),
        DataTable(
            pd.DataFrame(rows).reset_index(names=["Batch", noun.capitalize()]),
            "Different top classes first. The difference is the share of probability that moves.",
        ),
    ]


@styled()
def _heatmap(
    probabilities: pd.DataFrame, noun: str, sorted_like: pd.DataFrame | None = None
) -> Figure:
    """A column per event, sorted by top class: within its batch, if there are few batches."""
    values = probabilities.to_numpy()
    codes, names = pd.factorize(probabilities.index.get_level_values("batch"))
    by_batch = 1 < len(names) <= _MOST_BATCHES_NAMED
    keys = values if sorted_like is None else sorted_like.to_numpy()
    order = np.lexsort([-keys.max(axis=1), keys.argmax(axis=1), codes * by_batch])
    figure = new_figure(7.4, min(1.1 + 0.24 * values.shape[1], 12))
    axes = figure.subplots()
    image = axes.imshow(
        values[order].T, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest"
    )
    axes.set_yticks(range(values.shape[1]), list(probabilities))
    axes.locator_params(axis="x", integer=True)
    sorting = f", sorted by top class{' in each batch' * by_batch}" * (sorted_like is None)
    axes.set_xlabel(f"{len(values):,} {noun}s{sorting}")
    if by_batch:
        sizes = np.bincount(codes)
        edges = sizes.cumsum() - 0.5
        axes.set_xticks(edges - sizes / 2, [name[:10] for name in names])
        axes.vlines(edges[:-1], 0, 1, color=INK, lw=0.8, transform=axes.get_xaxis_transform())
    axes.tick_params(length=0)
    axes.spines[:].set_visible(True)
    figure.colorbar(image, label="Probability", pad=0.015, aspect=3 * values.shape[1] ** 0.8)
    return figure


@styled()
def _histograms(probabilities: pd.DataFrame, noun: str) -> Figure:
    """One for each of the likeliest classes, on a log scale if the events are many."""
    shown = probabilities.columns.isin(probabilities.mean().nlargest(_MOST_HISTOGRAMS).index)
    names = probabilities.columns[shown]
    rows = math.ceil(len(names) / 5)
    figure = new_figure(7.4, 0.5 + 1.4 * rows)
    grid = figure.subplots(rows, math.ceil(len(names) / rows), sharey=True, squeeze=False)
    colours = class_colours(list(probabilities))
    for axes, name in zip(grid.flat, names, strict=False):
        counts, edges = np.histogram(probabilities[name], 10, (0, 1))
        axes.stairs(counts, edges, fill=True, color=colours[name])
        axes.set(title=name[:20], xlim=(0, 1), xticks=[0, 0.5, 1], xticklabels=["0", "0.5", "1"])
    if len(probabilities) > 200:
        grid[0, 0].set(yscale="log", ylim=(0.7, len(probabilities)))
        grid[0, 0].yaxis.set_major_formatter("{x:,.0f}")
        grid[0, 0].minorticks_off()
    for axes in grid.flat[len(names) :]:
        axes.set_visible(False)
    figure.supxlabel("Probability", size=9)
    figure.supylabel(f"{noun.capitalize()}s", size=9)
    return figure
