"""How a classifier may confuse classes on a sample that it has not seen."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

DRAWS = 3000
# A sample with few grains of a class borrows this many from the other samples.
_BORROWED_GRAINS = 4
# The spread, in log odds, of a lean towards a class that one known sample leaves unexplored.
_LEAN = 1.0


def confusion_draws(held_out: pd.DataFrame, classes: Sequence[str], seed: int = 0) -> np.ndarray:
    """Plausible matrices of P(label | truth) for a new sample, shaped (draw, truth, label).

    `held_out` has the `sample`, `duplicate_group`, `truth` and `label` of unseen grains. Each
    draw resamples the samples and takes the confusion of one. A new sample can lie beyond all the
    known ones, so the draw also leans towards some class, and further the fewer samples are known.
    """
    rng = np.random.default_rng(seed)
    counts = _counts_by_sample(held_out, classes)
    weights = rng.dirichlet(np.ones(len(counts)), DRAWS) * len(counts)
    pooled = _to_shares(np.tensordot(weights, counts, 1) + 1 / len(classes))
    sizes = np.sqrt(counts.sum(axis=(1, 2))) + 1e-9
    one = counts[rng.choice(len(counts), DRAWS, p=sizes / sizes.sum())]
    lean = _LEAN / np.sqrt(len(counts)) * rng.standard_t(4, (DRAWS, 1, len(classes)))
    rows = rng.gamma(one + _BORROWED_GRAINS * pooled) + 1e-6
    return _to_shares(rows * np.exp(lean.clip(-6, 6)))


def _counts_by_sample(held_out: pd.DataFrame, classes: Sequence[str]) -> np.ndarray:
    """Shaped (sample, truth, label). A grain with several views counts once."""
    known = held_out[held_out["truth"].isin(classes)]
    views = (
        known.groupby(["sample", "duplicate_group"])["label"]
        .transform("size")
        .mask(known["duplicate_group"] == "")
    )
    samples, names = pd.factorize(known["sample"], sort=True)
    counts = np.zeros((max(1, len(names)), len(classes), len(classes)))
    truth, label = (pd.Index(classes).get_indexer(known[column]) for column in ("truth", "label"))
    np.add.at(counts, (samples, truth, label), 1 / views.fillna(1).to_numpy(float))
    return counts


def one_against_rest(
    draws: np.ndarray, position: int, labelled: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How often grains of one class, and all other grains, get its label, in each draw.

    The second depends on what the other grains are, at which the `labelled` counts only hint.
    """
    others = np.arange(len(labelled)) != position
    hint = 1 + len(labelled) * labelled[others] / max(1, labelled[others].sum())
    mix = np.random.default_rng(position).dirichlet(hint, len(draws))
    return draws[:, position, position], (mix * draws[:, others, position]).sum(axis=1)


def _to_shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True)
