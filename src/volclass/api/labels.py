"""Agreement between raters, and soft labels, from their scores or votes."""

import logging
from collections.abc import Collection, Iterable
from pathlib import Path

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.synthetic import is_synthetic
from volclass.core.tables import TableSource, source_name
from volclass.labels.agreement import ALPHA_COLUMNS, COLUMNS, agreement_table
from volclass.labels.ratings import Ratings, cautions, read_study
from volclass.labels.settings import METHOD, TEMPERATURE, Method
from volclass.labels.soft import soft_labels

log = logging.getLogger(__name__)


def agreement(
    ratings: TableSource | Iterable[TableSource],
    scale: tuple[float, float] = (-1, 1),
    exclude_raters: Collection[str] = (),
) -> pd.DataFrame:
    """ICC(2,1) and ICC(2,k) of each batch and class, with 95% confidence intervals.

    Parameters
    ----------
    ratings : path, DataFrame, or several that make up one study
        `event`, `rater`, perhaps `batch`, and a column of scores per class or a `label` of votes.
    scale : (float, float)
        The lowest and highest possible score. Votes need none.
    exclude_raters : str or list of str
        Raters to leave out.

    Returns
    -------
    pandas.DataFrame
        `batch`, `class`, `events`, `raters`, `icc_single` and `icc_average`; NaN is undefined.
        Votes also get `krippendorff_alpha_class` and, over all classes, `krippendorff_alpha`.
        Each estimate has a `_low` and a `_high`.

    Examples
    --------
    >>> scores = {"event": [1, 1, 2, 2, 3, 3], "rater": [*"ababab"], "LP": [1, 2, 3, 4, 9, 10]}
    >>> agreement(pd.DataFrame(scores), scale=(0, 10))[["class", "icc_single"]].round(2)
      class  icc_single
    0    LP        0.97
    """
    table = agreement_table(_read(ratings, scale, exclude_raters))
    if undefined := table["icc_single"].isna().sum():
        log.warning(
            f"{undefined} of {len(table)} ICCs are undefined: each needs two raters who share "
            "two events, and scores that are not all the same."
        )
    return table.filter([*COLUMNS, *ALPHA_COLUMNS])


def soft(
    ratings: TableSource | Iterable[TableSource],
    scale: tuple[float, float] = (-1, 1),
    method: Method = METHOD,
    temperature: float = TEMPERATURE,
    exclude_raters: Collection[str] = (),
) -> pd.DataFrame:
    """A table of `batch`, `event` and a probability for each class.

    Parameters
    ----------
    ratings, scale, exclude_raters
        As for `agreement`.
    method : {"weighted", "paper"}
        `weighted` puts raters on one scale and weights each by their agreement with the others.
        `paper` weights classes by their ICC, as Mitchinson et al. (2025) do.
    temperature : float
        Lower gives sharper labels.

    Examples
    --------
    >>> soft(pd.DataFrame({"event": "e1", "rater": [*"abcd"], "label": ["VT", "VT", "VT", "LP"]}))
      batch event    LP    VT
    0   all    e1  0.25  0.75
    """
    return soft_labels(_read(ratings, scale, exclude_raters, method), method, temperature)


def _read(
    given: TableSource | Iterable[TableSource],
    scale: tuple[float, float],
    excluded: Collection[str],
    method: Method | None = None,
) -> Ratings:
    sources = [given] if isinstance(given, str | Path | pd.DataFrame) else list(given)
    excluded = [excluded] if isinstance(excluded, str) else list(map(str, excluded))
    study = read_study(sources, scale).without(excluded)
    name = " with ".join(str(source_name(source)) for source in sources)
    if study.scored.empty:
        raise InputError(f"{name} has no scores to use.")
    if method and len(study.classes) < 2:
        raise InputError(f"{name} has one class, {study.classes[0]}. A label needs two or more.")
    if is_synthetic(*(Path(source) for source in sources if not isinstance(source, pd.DataFrame))):
        log.warning("These ratings are synthetic.")
    for note in cautions(study, method or METHOD):
        log.warning(note)
    return study
