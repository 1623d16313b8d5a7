"""A study's soft labels: all of them, the ambiguous ones, and those that the methods dispute."""

import numpy as np
import pandas as pd

from volclass.core.labelled import match_names
from volclass.labels.ratings import Ratings
from volclass.pipeline.items.views import item_views
from volclass.pipeline.params.ratings import NO_DATA_SET
from volclass.pipeline.project import Project
from volclass.pipeline.studies import read_result
from volclass.report.page import Block, DataTable, Folded, Gallery, Heading, Paragraph, Picture
from volclass.report.soft_labels import label_heatmap, label_histograms

_MOST_PANELS = 6
_MOST_ROWS = 200
_MOST_COMMENTS = 6
_KEYS = ["batch", "event"]


def label_blocks(project: Project, study: str, ratings: Ratings) -> list[Block]:
    labels, details, weighted, paper = (
        read_result(project.soft_labels_dir(study) / f"{file}.csv").set_index(_KEYS)
        for file in ("soft_labels", "details", "weighted", "paper")
    )
    settings, batches = project.params.soft_labels, labels.index.get_level_values(0)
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
        Picture(label_heatmap(labels, batches), "Every event's label."),
        Picture(label_heatmap(others, batches, labels), f"{beside}, in the same order."),
        Picture(label_histograms(labels), "How many events get each probability of a class."),
        Folded("The labels, with their uncertainty", [_event_table(both)]),
        Heading("Ambiguous events"),
        Paragraph(f"{len(ambiguous):,} of {len(events):,} events have no class above 50%."),
        *_panels(project, study, ambiguous),
        *([_event_table(ambiguous)] if len(ambiguous) else []),
        *_method_differences(weighted, paper),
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
    limits = {end: details[[f"{name}_{end}" for name in labels]] for end in ("low", "high")}
    rows = {
        "Raters": details["raters"].astype(int),
        "Probability": labels.max(axis=1),
        "Low": limits["low"].to_numpy()[top],
        "High": limits["high"].to_numpy()[top],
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


def _event_table(events: pd.DataFrame) -> DataTable:
    rows = events.head(_MOST_ROWS).dropna(how="all", axis=1)
    caption = "The most ambiguous first"
    caption += f", as far as row {_MOST_ROWS}." if len(events) > _MOST_ROWS else "."
    if "Low" in rows:
        caption += (
            " Low and High are the 95% range of the top class's probability when raters are "
            "resampled; Stability is how often that class stays on top."
        )
    rows.insert(0, "Label", rows.pop("Label"))
    return DataTable(rows.fillna({"Comments": ""}).reset_index(names=["Batch", "Event"]), caption)


def _panels(project: Project, study: str, ambiguous: pd.DataFrame) -> list[Block]:
    if (data_set := project.params.ratings[study].rates) == NO_DATA_SET:
        return []
    known = pd.read_parquet(project.set_dir(data_set, "features") / "items.parquet")["item"]
    events = ambiguous.head(_MOST_ROWS).reset_index()
    events["item"] = match_names(list(events["event"]), list(known))
    shown = events.dropna(subset="item").head(_MOST_PANELS).fillna({"Comments": ""})
    if shown.empty:
        return []
    views = item_views(project, data_set, list(shown["item"].unique()))
    pictures = [
        Picture(views[row.item].pictures["main"], f"{row.event}: {row.Label}", [row.Comments])
        for row in shown.itertuples()
    ]
    width_px = 200 if project.kind(data_set) == "ash" else 300
    return [Gallery(pictures, "The most ambiguous, with raters' comments.", width_px)]


def _method_differences(weighted: pd.DataFrame, paper: pd.DataFrame) -> list[Block]:
    measured = paper.max(axis=1) > paper.min(axis=1)
    blocks: list[Block] = [Heading("Where the two methods differ")]
    if uniform := (~measured).sum():
        blocks.append(
            Paragraph(
                f"The paper's method needs measured agreement, and gives {uniform:,} of "
                f"{len(paper):,} events the same probability for every class."
            )
        )
    return blocks + (_disputes(weighted[measured], paper[measured]) if measured.any() else [])


def _disputes(weighted: pd.DataFrame, paper: pd.DataFrame) -> list[Block]:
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
            f"They give {disputed.sum():,} of {len(weighted):,} events a different top class, and "
            f"place {distance.mean():.0%} of a label's probability differently on average."
        ),
        DataTable(
            pd.DataFrame(rows).reset_index(names=["Batch", "Event"]),
            "Different top classes first. The difference is the share of probability that moves.",
        ),
    ]
