"""What a backbone that is tuned further has already learnt, and so cannot be scored on."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from volclass.learn.examples import Examples

SEEN_FILE = "seen.parquet"
KNOWN_GRAINS = (
    "The backbone had learnt other pictures of the held-out grains, so the scores flatter it. "
    "On new grains, expect less."
)
KNOWN_SAMPLES = (
    "The backbone had learnt other grains of the held-out samples. On a new sample, expect less."
)
_COLUMNS = ["content", "sample", "item", "grain"]


def identities(items: pd.DataFrame) -> pd.DataFrame:
    """Each picture's hash, and the names that the user gave it."""
    return items.reindex(columns=_COLUMNS, fill_value="").astype(str)


def seen_by(weights: Iterable[Path]) -> pd.DataFrame:
    files = [folder / SEEN_FILE for folder in weights if (folder / SEEN_FILE).exists()]
    return pd.concat(map(identities, [pd.DataFrame(), *map(pd.read_parquet, files)]))


def scored_on_new(
    examples: Examples, named: pd.DataFrame, seen: pd.DataFrame
) -> tuple[Examples, tuple[str, ...]] | None:
    """The examples with no truth for what was `seen`, and what that leaves to warn of.

    `named` has their `identities`. Where every held-out grain is known, its new pictures are
    scored. Where not even those are new, there is nothing to score.
    """
    same_picture = named["content"].isin(seen["content"])
    same_grain = same_picture | _named_alike(named, seen, "item")
    same_grain |= _named_alike(named, seen, "grain")
    for known, caveats in [(same_grain, ()), (same_picture, (KNOWN_GRAINS,))]:
        truth = examples.truth.mul(~known.groupby(examples.items["grain"]).transform("any"), axis=0)
        scored = truth.any(axis=1) & examples.items["role"].ne("train")
        if examples.items["role"][scored].nunique() == 2:
            familiar = _named_alike(named, seen, "sample")[scored].any()
            return replace(examples, truth=truth), caveats or (KNOWN_SAMPLES,) * bool(familiar)
    return None


def _named_alike(named: pd.DataFrame, seen: pd.DataFrame, column: str) -> pd.Series:
    """Names count within a sample, since each may number its grains from 1."""
    ours, theirs = (table["sample"] + "/" + table[column] for table in (named, seen))
    return ours.isin(theirs) & named[column].ne("")
