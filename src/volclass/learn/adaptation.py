"""A classifier corrected for one sample, from the few of its items that a person has labelled.

The correction is a kernel logistic regression that is added to the model's logits. With no labels
it is zero, so the model's answers stand. With no model it is the whole classifier.
"""

from dataclasses import dataclass

import numpy as np

_MOST_LABELS = 300  # More would cost time as their cube, and teach little.
_FOLDS = 10
_STEPS = 30
_MOMENTUM = 0.7
# Prior variances of a logit's correction: one for the whole sample, and one by an item's looks.
_SHIFT = 0.5
_LOOKS = 1.5


@dataclass(frozen=True)
class Adapted:
    """Probabilities by item and class."""

    best: np.ndarray
    """From every label."""
    cross_fitted: np.ndarray
    """From the looks of the other folds alone, so no better for a labelled item than another."""


class SampleLearner:
    """`vectors` and the model's `probabilities` have a row for each item of the sample.

    Copies of one item need the same number in `groups`, which keeps them in one fold.
    """

    def __init__(
        self, vectors: np.ndarray, probabilities: np.ndarray, groups: np.ndarray | None = None
    ) -> None:
        self._logits = np.log(np.clip(probabilities, 1e-4, 1), dtype=np.float32)
        self._folds = (np.arange(len(vectors)) if groups is None else groups) % _FOLDS
        self._looks = unit_rows(vectors)
        self._similarities: dict[int, np.ndarray] = {}

    def adapt(self, rows: np.ndarray, labels: np.ndarray) -> Adapted:
        """Learn that the items at `rows`, at least one, have the classes numbered `labels`."""
        rows, (items, classes) = rows[:_MOST_LABELS], self._logits.shape
        targets = np.eye(classes, dtype=np.float32)[labels[:_MOST_LABELS], None]
        kernel = self._kernel(rows)
        weights = _fit(_SHIFT + kernel[rows], self._logits[rows, None], targets, np.ones((1, 1, 1)))
        # All folds share the shift, since one fitted without a label leans away from that label.
        shifted = self._logits + _SHIFT * weights.sum(axis=0)
        seen = self._folds[rows, None, None] != np.arange(_FOLDS)[:, None]
        by_fold = np.tensordot(kernel, _fit(kernel[rows], shifted[rows, None], targets, seen), 1)
        corrections = kernel @ weights[:, 0], by_fold[np.arange(items), self._folds]
        return Adapted(*(_softmax((shifted + change).astype(float)) for change in corrections))

    def _kernel(self, rows: np.ndarray) -> np.ndarray:
        """Each item's similarity to each of `rows`. A new label costs one new column."""
        new = [row for row in rows if row not in self._similarities]
        self._similarities |= dict(zip(new, _LOOKS * self._looks[new] @ self._looks.T, strict=True))
        return np.array([self._similarities[row] for row in rows]).T


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Each column standardised, and then each row of length 1. NaN counts as the column's mean."""
    rows = np.array(vectors, np.float32)
    unknown = ~np.isfinite(rows)
    rows[unknown] = 0
    rows -= rows.sum(axis=0, dtype=float) / (len(rows) - unknown.sum(axis=0)).clip(1)
    rows[unknown] = 0
    rows /= np.sqrt(np.einsum("ij,ij->j", rows, rows)) + 1e-9
    rows /= np.sqrt(np.vecdot(rows, rows))[:, None] + 1e-9
    return rows


def _fit(
    kernel: np.ndarray, logits: np.ndarray, targets: np.ndarray, seen: np.ndarray
) -> np.ndarray:
    """Weights by item, fold and class. Böhning's bound on the Hessian serves every fold at once."""
    step = np.linalg.inv(np.eye(len(kernel), dtype=np.float32) + kernel / 2)
    seen = seen.astype(np.float32)
    weights = move = np.zeros(np.broadcast_shapes(targets.shape, seen.shape), np.float32)
    for _ in range(_STEPS):
        errors = seen * (targets - _softmax(logits + np.tensordot(kernel, weights, 1)))
        move = _MOMENTUM * move + np.tensordot(step, errors - weights, 1)
        weights = weights + move
    return weights


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
