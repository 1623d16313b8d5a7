"""Each class's share of each sample, and whether one changes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise, product
from typing import Any

import numpy as np
import pandas as pd

from volclass.ash.model_count import ModelCount
from volclass.ash.settings import ComponentrySettings
from volclass.ash.shares import Evidence, change_p_value, counts
from volclass.core.items import duplicate_groups
from volclass.core.labelled import one_spelling
from volclass.core.tables import heading_key
from volclass.core.verdicts import leading_classes

SAMPLE_KEYS = ["date", "sample", "size_fraction", "volcano"]
NOT_A_GRAIN = "not a grain"
_CHANGE_COLUMNS = ["size_fraction", "earlier", "later", "share_before", "share_after", "p_value"]
_CHANGE_COLUMNS += ["low_before", "high_before", "low_after", "high_after"]
# Twice the share of grains that a familiar sample may have marked.
_MANY_UNFAMILIAR = 0.2
_WIDEST_THAT_TELLS = 0.4
_BY_HAND = ["checked_share", "checked_low", "checked_high"]


@dataclass(frozen=True)
class SampleShares:
    """One size fraction of one sample."""

    date: str
    sample: str
    size_fraction: str
    volcano: str
    grains: int
    checked: int
    shares: pd.DataFrame
    """By class: `counted` (the raw share of labels), `share`, `low`, `high` and `detected`; and
    `checked_share`, `checked_low` and `checked_high`, from the checked grains alone."""
    evidence: dict[str, Evidence]
    unfamiliar: int = 0
    suggested: int = 0
    """Grains that can no longer be checked, since the person has seen the model's label."""

    @property
    def title(self) -> str:
        details = ", ".join(filter(None, [self.volcano, self.date, self.size_fraction]))
        return (self.sample or "All grains") + (f" ({details})" if details else "")

    @property
    def is_unfamiliar(self) -> bool:
        return self.unfamiliar > _MANY_UNFAMILIAR * self.grains


@dataclass(frozen=True)
class Componentry:
    samples: list[SampleShares]
    settings: ComponentrySettings

    def table(self) -> pd.DataFrame:
        """A row for each sample and class."""
        return pd.DataFrame(
            {key: getattr(sample, key) for key in [*SAMPLE_KEYS, "grains", "checked"]}
            | {"class": name}
            | {column: value for column, value in row.items() if column not in _BY_HAND}
            | {"detection_limit": sample.evidence[name].detection_limit()}
            | {column: row[column] for column in _BY_HAND}
            for sample in self.samples
            for name, row in sample.shares.to_dict("index").items()
        )

    def series(self) -> list[list[SampleShares]]:
        """The dated samples of each volcano and size fraction, however those are typed."""
        watch = self.settings.watch
        dated = [sample for sample in self.samples if sample.date and watch in sample.evidence]
        return [list(series) for _, series in groupby(sorted(dated, key=_series), key=_series)]

    def changes(self) -> pd.DataFrame:
        """The watched class from each date to the next, and from the first to the last.

        Only samples of one volcano and size fraction are compared. `p_value` allows for the
        number of comparisons, so that a steady series claims a change at most one time in 20.
        """
        watch = self.settings.watch
        rows = [
            (
                before.size_fraction,
                *(f"{sample.sample} ({sample.date})".strip() for sample in (before, after)),
                *(sample.shares.at[watch, "share"] for sample in (before, after)),
                change_p_value(before.evidence[watch], after.evidence[watch]),
                *(one.shares.at[watch, end] for one in (before, after) for end in ("low", "high")),
            )
            for series in self.series()
            for before, after in _pairs_in_time(series)
        ]
        changes = pd.DataFrame(rows, columns=_CHANGE_COLUMNS)
        p_values = (changes["p_value"] * len(changes)).clip(upper=1)
        return changes.assign(p_value=p_values, changed=p_values < 0.05)


def _series(sample: SampleShares) -> tuple[str, str]:
    return heading_key(sample.volcano), sample.size_fraction.casefold().replace(" ", "")


def _pairs_in_time(samples: list[SampleShares]) -> list[tuple[SampleShares, SampleShares]]:
    days = [list(day) for _, day in groupby(samples, key=lambda sample: sample.date)]
    steps = [*pairwise(days), *([(days[0], days[-1])] if len(days) > 2 else [])]
    return [pair for earlier, later in steps for pair in product(earlier, later)]


def grain_numbers(pictures: pd.DataFrame) -> pd.Series:
    """One number for the pictures of a sample that share a `grain` name or their `content`."""
    named = pictures.filter([*SAMPLE_KEYS, "grain"])
    if "content" in pictures:
        own = pictures.filter([*SAMPLE_KEYS, "content"])
        named["content"] = own.groupby(list(own), dropna=False).ngroup()
    return pd.Series(duplicate_groups(named, within=SAMPLE_KEYS), pictures.index)


def one_row_a_grain(pictures: pd.DataFrame) -> pd.DataFrame:
    """The first picture of each grain, with `SAMPLE_KEYS` and the `truth` that most views have."""
    numbers = grain_numbers(pictures)
    known = pictures["truth"] != ""
    truth = leading_classes(pd.get_dummies(pictures["truth"][known]).groupby(numbers).sum())
    keys = pictures.reindex(columns=SAMPLE_KEYS, fill_value="").fillna("")
    pictures = pictures.assign(**keys, truth=numbers.map(truth).astype(str).fillna(""))
    return pictures[~numbers.duplicated()]


def is_not_a_grain(label: str) -> bool:
    return heading_key(label) == heading_key(NOT_A_GRAIN)


def is_uncounted(counted: pd.Series) -> pd.Series:
    """In a count's folder, such labels followed suggestions, or their round is unfinished."""
    return counted.astype(str).str.strip().str.casefold().isin(["no", "n", "false", "0", "0.0"])


def labelled_componentry(pictures: pd.DataFrame, settings: ComponentrySettings) -> Componentry:
    """Of the grains that have a `label` from a person. Intervals hold counting error alone."""
    labels = one_spelling(pictures["label"])
    uncounted = is_uncounted(pictures.get("counted", labels[:0]).reindex(labels.index))
    grains = pictures.assign(truth=labels.mask(uncounted, ""), uncounted=uncounted)
    grains = one_row_a_grain(grains[~labels.map(is_not_a_grain).astype(bool)])
    settings = settings.spelt_as(seen := [name for name in grains["truth"].unique() if name])
    # A watched class that nobody saw still has a detection limit.
    classes = sorted({*seen, settings.watch} if settings.belongs_with(seen) else seen)
    samples = [
        replace(
            checked_shares(keys, classes, pd.Index(classes).get_indexer(rows["truth"])),
            suggested=int(rows["uncounted"].sum()),
        )
        for keys, rows in grains.groupby(SAMPLE_KEYS)
        if rows["truth"].ne("").any()
    ]
    return Componentry(samples, settings)


def checked_shares(
    keys: Iterable[Any],
    classes: Sequence[str],
    labels: np.ndarray,
    probabilities: np.ndarray | None = None,
) -> SampleShares:
    """From a random pick of grains that a person labelled. The arrays are as for `counts`."""
    assisted, alone = (counts(labels, len(classes), p) for p in (probabilities, None))
    shares = _table(classes, assisted, [count.share for count in assisted])
    by_hand = _table(classes, alone, [count.share for count in alone]).add_prefix("checked_")
    shares = shares.join(by_hand[_BY_HAND])
    shares.insert(0, "counted", shares["checked_share"])
    evidence: dict[str, Evidence] = dict(zip(classes, assisted, strict=True))
    date, sample, fraction, volcano = keys
    sizes = assisted[0].grains, assisted[0].checked
    return SampleShares(date, sample, fraction, volcano, *sizes, shares, evidence)


def model_shares(
    keys: Iterable[Any],
    classes: Sequence[str],
    labelled: np.ndarray,
    rates: Sequence[tuple[np.ndarray, np.ndarray]],
    unfamiliar: int,
) -> SampleShares:
    """From how many grains a model gave each label. Where that cannot tell, the share is NaN.

    `rates` has each class's plausible rates of hits and of false alarms.
    """
    grains = int(labelled.sum())
    found = [ModelCount(n, grains, *rates[at], len(classes)) for at, n in enumerate(labelled)]
    medians = np.array([count.quantile(0.5) for count in found])
    shares = _table(classes, found, medians / medians.sum())
    tells = shares["detected"] & (shares["high"] - shares["low"] <= _WIDEST_THAT_TELLS)
    strange = unfamiliar > _MANY_UNFAMILIAR * grains
    shares["share"] = shares["share"].where(tells & (not strange))
    shares.insert(0, "counted", labelled / grains)
    shares[_BY_HAND] = np.nan
    evidence: dict[str, Evidence] = dict(zip(classes, found, strict=True))
    date, sample, fraction, volcano = keys
    return SampleShares(date, sample, fraction, volcano, grains, 0, shares, evidence, unfamiliar)


def _table(classes: Sequence[str], evidence: Sequence[Evidence], shares: Any) -> pd.DataFrame:
    low, high = np.transpose([one.interval() for one in evidence])
    table = {"share": shares, "low": np.minimum(low, shares), "high": np.maximum(high, shares)}
    return pd.DataFrame(table | {"detected": [one.detected() for one in evidence]}, list(classes))
