"""Agreement and soft labels from a ratings file."""

import logging
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.synthetic import is_synthetic
from volclass.labels.agreement import ALPHA_COLUMNS, COLUMNS, agreement_table
from volclass.labels.ratings import Ratings, cautions, read_ratings
from volclass.labels.settings import METHOD, TEMPERATURE, Method
from volclass.labels.soft import soft_labels

log = logging.getLogger(__name__)


def agreement(
    ratings: Path | str,
    scale: tuple[float, float] = (-1, 1),
    exclude_raters: Collection[str] = (),
) -> pd.DataFrame:
    """ICC(2,1) and ICC(2,k) of each batch and class, with 95% limits.

    `ratings` is a table with `batch`, `event`, `rater` and one column of scores per class, which
    run from `scale[0]` to `scale[1]`. The result has `batch`, `class`, `events`, `raters`,
    `icc_single`, `icc_average`, and `_low` and `_high` for each ICC. NaN means undefined.

    A table of `event`, `rater` and `label` also gets `krippendorff_alpha`, over all classes, and
    `krippendorff_alpha_class`, each with `_low` and `_high`.
    """
    table = agreement_table(_read(Path(ratings), scale, exclude_raters))
    table = table.filter([*COLUMNS, *ALPHA_COLUMNS])
    if undefined := table["icc_single"].isna().sum():
        log.warning(
            f"{undefined} of {len(table)} ICCs are undefined: each needs two raters who share "
            "two events, and scores that are not all the same."
        )
    return table


def soft(
    ratings: Path | str,
    scale: tuple[float, float] = (-1, 1),
    method: Method = METHOD,
    temperature: float = TEMPERATURE,
    exclude_raters: Collection[str] = (),
) -> pd.DataFrame:
    """`batch`, `event` and one probability column per class.

    `weighted` puts raters on one scale, weights each by their agreement with the others, and makes
    the mean as sure as left-out raters bear out. `paper` weights classes by their ICC, as
    Mitchinson et al. (2025) do. A lower `temperature` gives sharper labels.
    """
    study = _read(Path(ratings), scale, exclude_raters, method)
    if len(study.classes) < 2:
        raise InputError(f"{ratings} has one class, {study.classes[0]}. A label needs two or more.")
    return soft_labels(study, method, temperature)


def _read(
    path: Path, scale: tuple[float, float], excluded: Collection[str], method: Method = METHOD
) -> Ratings:
    ratings = read_ratings(path, scale).without(excluded)
    if ratings.scored.empty:
        raise InputError(f"{path} has no scores to use.")
    if is_synthetic(path):
        log.warning("These ratings are synthetic.")
    for note in cautions(ratings, method):
        log.warning(note)
    return ratings
