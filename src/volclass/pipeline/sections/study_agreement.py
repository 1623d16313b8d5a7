"""How well a study's raters agree, and how many more it needs."""

import math
from pathlib import Path

import pandas as pd

from volclass.labels.agreement import pooled_agreement, pooled_alphas
from volclass.labels.ratings import Ratings
from volclass.labels.reliability import band, raters_needed, spearman_brown
from volclass.pipeline.studies import read_result
from volclass.report.agreement import spearman_brown_curves
from volclass.report.page import Block, DataTable, Folded, Heading, Paragraph, Picture

_LARGEST_PANEL = 100
_MOST_BATCHES_OPEN = 12
_BANDS = "Koo and Li's bands: poor below 0.5, moderate to 0.75, good to 0.9, then excellent."


def agreement_blocks(ratings: Ratings, folder: Path) -> list[Block]:
    table = read_result(folder / "agreement.csv")
    opening: list[Block] = [Heading("Agreement")]
    if ratings.form == "votes":
        opening += _votes(ratings)
    if table["icc_single"].isna().all():
        reason = "It needs two raters who share two events, and scores that are not all the same."
        return [*opening, Paragraph(f"Agreement cannot be measured by ICC. {reason}")]
    singles = pooled_agreement(ratings)
    raters = float(table.loc[table["icc_single"].notna(), "ratings_per_event"].median())
    by_batch = [
        _by_batch(table, "average", "ICC(2,k), the agreement of the panel's mean"),
        _by_batch(table, "single", "ICC(2,1), the agreement of one rater"),
    ]
    if table["batch"].nunique() > _MOST_BATCHES_OPEN:
        by_batch = [Folded("Agreement in each batch", by_batch)]
    return [
        *opening,
        _by_class(singles, raters),
        Picture(
            spearman_brown_curves(singles, raters),
            "Agreement by panel size, from the Spearman–Brown formula. Dots mark this study.",
        ),
        *by_batch,
        Folded("F tests and bootstrap limits", [_other_limits(table, folder)]),
    ]


def icc_tones(iccs: pd.DataFrame) -> dict[tuple[int, str], str]:
    """The band of each cell, for a `DataTable` with the same rows and these columns."""
    return {
        (position, name): band(value)
        for name in iccs
        for position, value in enumerate(iccs[name])
        if not math.isnan(value)
    }


def advice(name: str, single: float, raters: float) -> str:
    """
    >>> advice("LP", 0.42, 3)
    'You need 2 more raters for good agreement on LP.'
    """
    if math.isnan(single):
        return f"The scores for {name} do not vary, or cannot be compared."
    needed = raters_needed(single)
    if needed is None or needed > _LARGEST_PANEL:
        return f"No practical panel would agree on {name}: the class may be unclear or absent."
    if band(float(spearman_brown(single, raters))) in ("good", "excellent"):
        return f"You have enough raters: good agreement on {name} takes {needed}."
    more = max(1, needed - round(raters))
    return f"You need {more} more rater{'s' * (more > 1)} for good agreement on {name}."


def _votes(ratings: Ratings) -> list[Block]:
    alphas = pooled_alphas(ratings)
    if alphas["alpha"].isna().all():
        return []
    votes = (ratings.scores > 0).sum(axis=1)
    rows = alphas.set_axis(["Krippendorff's α", "Low", "High"], axis=1)
    rows.insert(0, "Votes", [*votes, votes.sum()])
    caption = (
        "Each rater chose one class. α is 1 if they always agree and 0 if they agree by chance; "
        "a class's α sets it against all the others. The 95% limits resample events. "
        "The ICCs below score a vote as 1 for its class and −1 for the rest."
    )
    return [DataTable(rows.reset_index(names="Class"), caption)]


def _by_class(singles: pd.Series, raters: float) -> DataTable:
    averages = spearman_brown(singles, raters)
    iccs = pd.DataFrame({"ICC(2,1)": singles, "ICC(2,k)": averages})
    rows = iccs.assign(
        Agreement=list(map(band, averages)),
        Advice=[advice(name, single, raters) for name, single in singles.items()],
    )
    caption = f"All batches pooled, with k = {raters:.3g} ratings of a typical event. {_BANDS}"
    return DataTable(rows.reset_index(names="Class"), caption, tones=icc_tones(iccs))


def _by_batch(table: pd.DataFrame, kind: str, title: str) -> Block:
    column = f"icc_{kind}"
    text = table[column].map("{:z.2f}".format) + "\N{NO-BREAK SPACE}" + _limits(table, column)
    table = table.assign(text=text.where(table[column].notna()))
    order = {"index": table["batch"].unique(), "columns": table["class"].unique()}
    iccs, rows = (
        table.pivot(index="batch", columns="class", values=values).reindex(**order)
        for values in (column, "text")
    )
    raters = table.groupby("batch")["raters"].max().astype(int)
    rows.insert(0, "Raters", raters, allow_duplicates=True)
    rows = rows.reset_index(names="Batch", allow_duplicates=True)
    return DataTable(rows, f"{title}, with 95% limits.", tones=icc_tones(iccs))


def _limits(table: pd.DataFrame, column: str) -> pd.Series:
    low, high = (table[f"{column}_{end}"] for end in ("low", "high"))
    text = "[" + low.map("{:z.2f}".format) + ",\N{NO-BREAK SPACE}" + high.map("{:z.2f}".format)
    return (text + "]").where(low.notna())


def _other_limits(table: pd.DataFrame, folder: Path) -> DataTable:
    classical = read_result(folder / "classical.csv").query("icc_type == 'ICC(A,1)'")
    tests = table[["batch", "class"]].merge(classical, how="left")
    rows = {
        "Batch": table["batch"],
        "Class": table["class"],
        "F": tests["F"],
        "p": tests["p"].map("{:.2g}".format, na_action="ignore"),
        "ICC(2,1)": table["icc_single"],
        "by F": _limits(table, "icc_single"),
        "by bootstrap": _limits(table, "bootstrap_single"),
        "ICC(2,k)": table["icc_average"],
        "by F ": _limits(table, "icc_average"),
        "by bootstrap ": _limits(table, "bootstrap_average"),
    }
    caption = (
        "pingouin's test of no agreement, on the complete part of each table, and both kinds of "
        "95% limits. With ten events the bootstrap's are too narrow."
    )
    return DataTable(pd.DataFrame(rows), caption)
