"""How well a study's raters agree, who stands apart, and how many more it needs."""

import math

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from volclass.core.plotting import MUTED, class_colours, new_figure, styled
from volclass.labels.agreement import (
    agreement_by_experience,
    experience_groups,
    pooled_agreement,
    pooled_alphas,
    usefulness_scores,
)
from volclass.labels.icc import (
    EXCELLENT,
    GOOD,
    MODERATE,
    band,
    raters_needed,
    spearman_brown,
)
from volclass.labels.ratings import Ratings
from volclass.pipeline.records import Agreement
from volclass.report.page import Block, DataTable, Finding, Folded, Heading, Paragraph, Plot
from volclass.report.wording import listed

_LARGEST_PANEL = 100
_MOST_BATCHES_OPEN = 12
_MOST_ADVISED = 3
_MOST_NAMED = 15
_MARKERS = "os^Dv"
_BANDS = "Koo and Li's bands: poor below 0.5, moderate to 0.75, good to 0.9, then excellent."
_BAND_FLOORS = {"poor": 0, "moderate": MODERATE, "good": GOOD, "excellent": EXCELLENT}


def agreement_answer(ratings: Ratings, record: Agreement, noun: str) -> Finding:
    if record.table["icc_single"].isna().all():
        return Finding("Agreement", f"It cannot be measured yet. {_needs(noun)}")
    singles, raters = pooled_agreement(ratings).dropna(), _raters(record.table)
    averages = pd.Series(spearman_brown(singles, raters), singles.index).sort_values(
        ascending=False
    )
    bands = [
        f"{word} on {listed([f'{name} ({icc:z.2f})' for name, icc in own.items()])}"
        for word, own in averages.groupby(averages.map(band), sort=False)
    ]
    text = f"With {raters:.3g} raters to each {noun}, the panel's agreement, ICC(2,k), is "
    weak = averages.index[averages < GOOD]
    advised = [advice(name, singles[name], raters) for name in weak[:_MOST_ADVISED]]
    return Finding("Agreement", " ".join([f"{text}{'; '.join(bands)}.", *advised]), len(weak) > 0)


def _needs(noun: str) -> str:
    return f"It needs two raters who share two {noun}s, and scores that are not all the same."


def _raters(table: pd.DataFrame) -> float:
    return float(table.loc[table["icc_single"].notna(), "ratings_per_event"].median())


def agreement_blocks(ratings: Ratings, record: Agreement, noun: str) -> list[Block]:
    table = record.table
    opening: list[Block] = [Heading("Agreement")]
    if ratings.form == "votes":
        opening += _votes(ratings, noun)
    if table["icc_single"].isna().all():
        return [*opening, Paragraph(f"Agreement cannot be measured by ICC. {_needs(noun)}")]
    singles, raters = pooled_agreement(ratings), _raters(table)
    panels = np.arange(1, max(20, int(1.5 * raters)) + 1)
    curves = pd.DataFrame({n: spearman_brown(icc, panels) for n, icc in singles.items()}, panels)
    by_batch = [
        _by_batch(table, "average", "ICC(2,k), the agreement of the panel's mean"),
        _by_batch(table, "single", "ICC(2,1), the agreement of one rater"),
    ]
    if table["batch"].nunique() > _MOST_BATCHES_OPEN:
        by_batch = [Folded("Agreement in each batch", by_batch)]
    return [
        *opening,
        _by_class(singles, raters, noun),
        Plot(
            "spearman_brown",
            _spearman_brown_curves(curves, raters, noun),
            "Agreement by panel size (Spearman–Brown). The upright line marks this study.",
            curves.reset_index(names="raters", allow_duplicates=True),
        ),
        *by_batch,
        Folded("F tests and bootstrap intervals", [_both_intervals(table, record, noun)]),
    ]


def rater_blocks(ratings: Ratings, record: Agreement, study: str, noun: str) -> list[Block]:
    blocks = [*_flagged(record, study, noun), *_experience(ratings), *_usefulness(ratings)]
    return [Heading("Raters"), *blocks] if blocks else []


def advice(name: str, single: float, raters: float) -> str:
    """How many more raters a class needs, given its ICC(2,1) and the raters so far.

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


def _shading(iccs: pd.DataFrame) -> dict[tuple[int, str], str]:
    """The band of each cell, for a `DataTable` with the same rows and these columns."""
    return {
        (position, name): band(value)
        for name in iccs
        for position, value in enumerate(iccs[name])
        if not math.isnan(value)
    }


def _votes(ratings: Ratings, noun: str) -> list[Block]:
    alphas = pooled_alphas(ratings)
    if alphas["alpha"].isna().all():
        return []
    votes = (ratings.scores > 0).sum(axis=1)
    rows = alphas.set_axis(["Krippendorff's α", "Low", "High"], axis=1)
    rows.insert(0, "Votes", [*votes, votes.sum()])
    caption = (
        "Each rater chose one class. α is 1 if they always agree and 0 if they agree by chance; "
        f"a class's α sets it against all the others. The 95% intervals resample {noun}s. "
        "The ICCs below score a vote as 1 for its class and −1 for the rest."
    )
    return [DataTable(rows.reset_index(names="Class"), caption, name="krippendorff_alpha")]


def _by_class(singles: pd.Series, raters: float, noun: str) -> DataTable:
    averages = spearman_brown(singles, raters)
    iccs = pd.DataFrame({"ICC(2,1)": singles, "ICC(2,k)": averages})
    rows = iccs.assign(
        Agreement=list(map(band, averages)),
        Advice=[advice(name, single, raters) for name, single in singles.items()],
    )
    caption = f"All batches pooled, with k = {raters:.3g} ratings of a typical {noun}. {_BANDS}"
    return DataTable(
        rows.reset_index(names="Class"), caption, shading=_shading(iccs), name="agreement_by_class"
    )


def _by_batch(table: pd.DataFrame, kind: str, title: str) -> Block:
    column = f"icc_{kind}"
    text = table[column].map("{:z.2f}".format) + "\N{NO-BREAK SPACE}" + _interval(table, column)
    table = table.assign(text=text.where(table[column].notna()))
    order = {"index": table["batch"].unique(), "columns": table["class"].unique()}
    iccs, rows = (
        table.pivot(index="batch", columns="class", values=values).reindex(**order)
        for values in (column, "text")
    )
    raters = table.groupby("batch")["raters"].max().astype(int)
    rows.insert(0, "Raters", raters, allow_duplicates=True)
    rows = rows.reset_index(names="Batch", allow_duplicates=True)
    return DataTable(
        rows,
        f"{title}, with 95% confidence intervals.",
        shading=_shading(iccs),
        name=f"{column}_by_batch",
    )


def _interval(table: pd.DataFrame, column: str) -> pd.Series:
    low, high = (table[f"{column}_{end}"] for end in ("low", "high"))
    text = "[" + low.map("{:z.2f}".format) + ",\N{NO-BREAK SPACE}" + high.map("{:z.2f}".format)
    return (text + "]").where(low.notna())


def _both_intervals(table: pd.DataFrame, record: Agreement, noun: str) -> DataTable:
    classical = record.classical.query("icc_type == 'ICC(A,1)'")
    tests = table[["batch", "class"]].merge(classical, how="left")
    rows = {
        "Batch": table["batch"],
        "Class": table["class"],
        "F": tests["F"],
        "p": tests["p"].map("{:.2g}".format, na_action="ignore"),
        "ICC(2,1)": table["icc_single"],
        "by F": _interval(table, "icc_single"),
        "by bootstrap": _interval(table, "bootstrap_single"),
        "ICC(2,k)": table["icc_average"],
        "by F ": _interval(table, "icc_average"),
        "by bootstrap ": _interval(table, "bootstrap_average"),
    }
    caption = (
        "pingouin's test of no agreement, on the complete part of each table, and both kinds of "
        f"95% confidence intervals. With ten {noun}s the bootstrap's are too narrow."
    )
    return DataTable(pd.DataFrame(rows), caption)


def _flagged(record: Agreement, study: str, noun: str) -> list[Block]:
    raters = record.raters
    flagged = raters[raters["rater_concern"] != ""]
    if flagged.empty:
        compared = raters["correlation"].notna().any()
        return [Paragraph("No rater looks careless or reversed.")] if compared else []
    headings = ["Batch", "Rater", f"{noun.capitalize()}s", "Correlation", "Concern"]
    return [
        Paragraph(
            "These raters stand apart from their batch. That may be a slip or a real difference "
            "of opinion, so they still count, though for less in the weighted labels. "
            "To leave one out, list them under "
            f"ratings.{study}.exclude_raters in params.yaml."
        ),
        DataTable(
            flagged.astype({"events": int}).set_axis(headings, axis=1),
            f"The correlation is with the mean of the other raters; this study's median is "
            f"{raters['correlation'].median():.2f}.",
        ),
        _without_flagged(record, flagged["batch"]),
    ]


def _without_flagged(record: Agreement, batches: pd.Series) -> DataTable:
    everyone, others = (
        table.set_index(["batch", "class"]) for table in (record.table, record.without_flagged)
    )
    everyone = everyone.loc[batches.unique()]
    iccs = pd.DataFrame(
        {
            "ICC(2,1)": everyone["icc_single"],
            "ICC(2,1) without them": others["icc_single"],
            "ICC(2,k)": everyone["icc_average"],
            "ICC(2,k) without them": others["icc_average"],
        },
        index=everyone.index,
    )
    rows = iccs.reset_index(names=["Batch", "Class"])
    return DataTable(rows, "Their batches, with and without them.", shading=_shading(iccs))


def _experience(ratings: Ratings) -> list[Block]:
    iccs = agreement_by_experience(ratings)
    if iccs.isna().all(axis=None):
        return []
    raters = [group.table["rater"].nunique() for group in experience_groups(ratings).values()]
    rows = iccs.reset_index(names="Experience", allow_duplicates=True)
    rows.insert(1, "Raters", raters, allow_duplicates=True)
    caption = (
        "ICC(2,1) among raters of like experience, pooled over the batches that have two of them. "
        "Small groups give rough figures."
    )
    return [DataTable(rows, caption, shading=_shading(iccs), name="agreement_by_experience")]


def _usefulness(ratings: Ratings) -> list[Block]:
    if usefulness_scores(ratings).empty:
        return []
    groups = {"Everyone": ratings} | experience_groups(ratings)
    scores = {level: usefulness_scores(group) for level, group in groups.items()}
    means = pd.DataFrame({level: table.mean() for level, table in scores.items()}).T
    means = means[means.iloc[0].sort_values(ascending=False).index]
    rows = means.reset_index(names="Experience", allow_duplicates=True)
    rows.insert(1, "Raters", list(map(len, scores.values())), allow_duplicates=True)
    return [
        DataTable(
            rows,
            "How useful each plot was: the mean score, from 1 to 10.",
            decimals=1,
            name="usefulness_of_plots",
        )
    ]


@styled()
def _spearman_brown_curves(curves: pd.DataFrame, raters_now: float, noun: str) -> Figure:
    """The ICC(2,k) that each class would reach, by k."""
    figure = new_figure(7, 3.3)
    axes = figure.subplots()
    colours, names = (
        class_colours(list(curves)),
        curves.iloc[0].dropna().nlargest(_MOST_NAMED).index,
    )
    lines, last = [], curves.index[-1]
    for at, name in enumerate(names):
        # Curves often coincide, so each has its markers where the others have none.
        marker, places = _MARKERS[at % len(_MARKERS)], (at, max(2, len(names)))
        lines += axes.plot(
            curves[name], color=colours[name], lw=1, ms=5, marker=marker, markevery=places
        )
    axes.axvline(raters_now, color=MUTED, lw=0.8)
    for word, floor in _BAND_FLOORS.items():
        axes.axhline(floor, color=MUTED, lw=0.5, ls=":")
        axes.text(last * 1.02, floor + 0.012, word, color=MUTED, size=8)
    axes.set(xlim=(0.7, last * 1.13), ylim=(0, 1.02))
    axes.set(xlabel=f"Raters per {noun}, k", ylabel="ICC(2,k)")
    axes.locator_params(axis="x", integer=True)
    figure.legend(lines, list(names), loc="outside right upper")
    return figure
