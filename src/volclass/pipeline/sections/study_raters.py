"""A study's raters: who stands apart, what experience changes, and which plots helped."""

from pathlib import Path

import pandas as pd

from volclass.labels.background import (
    agreement_by_experience,
    experience_groups,
    usefulness_scores,
)
from volclass.labels.ratings import Ratings
from volclass.pipeline.sections.study_agreement import icc_tones
from volclass.pipeline.studies import read_result
from volclass.report.page import Block, DataTable, Heading, Paragraph


def rater_blocks(ratings: Ratings, folder: Path, study: str) -> list[Block]:
    blocks = [*_flagged(folder, study), *_experience(ratings), *_usefulness(ratings)]
    return [Heading("Raters"), *blocks] if blocks else []


def _flagged(folder: Path, study: str) -> list[Block]:
    raters = read_result(folder / "raters.csv")
    flagged = raters[raters["rater_concern"] != ""]
    if flagged.empty:
        compared = raters["correlation"].notna().any()
        return [Paragraph("No rater looks careless or reversed.")] if compared else []
    headings = ["Batch", "Rater", "Events", "Correlation", "Concern"]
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
        _without_flagged(folder, flagged["batch"]),
    ]


def _without_flagged(folder: Path, batches: pd.Series) -> DataTable:
    everyone, others = (
        read_result(folder / file).set_index(["batch", "class"])
        for file in ("agreement.csv", "without_flagged.csv")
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
    return DataTable(rows, "Their batches, with and without them.", tones=icc_tones(iccs))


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
    return [DataTable(rows, caption, tones=icc_tones(iccs))]


def _usefulness(ratings: Ratings) -> list[Block]:
    if usefulness_scores(ratings).empty:
        return []
    groups = {"Everyone": ratings} | experience_groups(ratings)
    scores = {level: usefulness_scores(group) for level, group in groups.items()}
    means = pd.DataFrame({level: table.mean() for level, table in scores.items()}).T
    means = means[means.iloc[0].sort_values(ascending=False).index]
    rows = means.reset_index(names="Experience", allow_duplicates=True)
    rows.insert(1, "Raters", list(map(len, scores.values())), allow_duplicates=True)
    return [DataTable(rows, "How useful each plot was: the mean score, from 1 to 10.", decimals=1)]
