"""How a classifier may confuse the classes of a new sample, from its held-out predictions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

_DRAWS = 3000
# A sample with few items of a class borrows this many from the other samples.
_BORROWED_ITEMS = 4
# The spread, in log odds, of a lean towards a class that one known sample leaves unexplored.
_LEAN = 1.0


def confusion_draws(held_out: pd.DataFrame, classes: Sequence[str]) -> np.ndarray:
    """Plausible matrices of P(label | truth) for a new sample, shaped (draw, truth, label).

    `held_out` has the `sample`, `duplicate_group`, `truth` and `label` of unseen items. Each
    draw resamples the samples and takes the confusion of one. A new sample can lie beyond all the
    known ones, so the draw also leans towards some class, and further the fewer samples are known.
    """
    rng = np.random.default_rng(0)
    counts = _counts_by_sample(held_out, classes)
    weights = rng.dirichlet(np.ones(len(counts)), _DRAWS) * len(counts)
    pooled = _to_shares(np.tensordot(weights, counts, 1) + 1 / len(classes))
    sizes = np.sqrt(counts.sum(axis=(1, 2))) + 1e-9
    one = counts[rng.choice(len(counts), _DRAWS, p=sizes / sizes.sum())]
    lean = _LEAN / np.sqrt(len(counts)) * rng.standard_t(4, (_DRAWS, 1, len(classes)))
    rows = rng.gamma(one + _BORROWED_ITEMS * pooled) + 1e-6
    return _to_shares(rows * np.exp(lean.clip(-6, 6)))


def one_against_rest(
    draws: np.ndarray, position: int, labelled: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How often items of one class, and all other items, get its label, in each draw.

    The second depends on what the other items are, at which the `labelled` counts only hint.
    """
    others = np.arange(len(labelled)) != position
    hint = 1 + len(labelled) * labelled[others] / max(1, labelled[others].sum())
    mix = np.random.default_rng(position).dirichlet(hint, len(draws))
    return draws[:, position, position], (mix * draws[:, others, position]).sum(axis=1)


def _counts_by_sample(held_out: pd.DataFrame, classes: Sequence[str]) -> np.ndarray:
    """Shaped (sample, truth, label). An item with several views counts once."""
    known = held_out[held_out["truth"].isin(classes)]
    views = known.groupby(["sample", "duplicate_group"])["label"].transform("size")
    views = views.mask(known["duplicate_group"] == "").fillna(1)
    samples, names = pd.factorize(known["sample"], sort=True)
    counts = np.zeros((max(1, len(names)), len(classes), len(classes)))
    truth, label = (pd.Index(classes).get_indexer(known[column]) for column in ("truth", "label"))
    np.add.at(counts, (samples, truth, label), 1 / views.to_numpy(float))
    return counts


def _to_shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True)
