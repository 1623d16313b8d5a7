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
# Shares gain if a class that the sample lacks can vanish. Labels would lose their rare classes.
_SHIFT_FOR_SHARES = 4.0


@dataclass(frozen=True)
class Adapted:
    """Gives probabilities by item and class. The labelled items are at `rows`."""

    logits: np.ndarray
    folds: np.ndarray
    kernel: np.ndarray
    rows: np.ndarray
    targets: np.ndarray

    @property
    def best(self) -> np.ndarray:
        """From every label."""
        return _softmax(self.logits + (_SHIFT + self.kernel) @ self._weights(_SHIFT).astype(float))

    @property
    def cross_fitted(self) -> np.ndarray:
        """From the looks of other folds alone, so no better for a labelled item than another."""
        # All folds share the shift, since one fitted without a label leans away from that label.
        shifted = self.logits + _SHIFT_FOR_SHARES * self._weights(_SHIFT_FOR_SHARES).sum(axis=0)
        seen = self.folds[self.rows, None, None] != np.arange(_FOLDS)[:, None]
        weights = _fit(self.kernel[self.rows], shifted[self.rows, None], self.targets, seen)
        by_looks = np.tensordot(self.kernel, weights, 1)[np.arange(len(shifted)), self.folds]
        return _softmax((shifted + by_looks).astype(float))

    def _weights(self, shift: float) -> np.ndarray:
        kernel, logits = shift + self.kernel[self.rows], self.logits[self.rows, None]
        return _fit(kernel, logits, self.targets, np.ones((1, 1, 1)))[:, 0]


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
        rows, labels = rows[:_MOST_LABELS], labels[:_MOST_LABELS]
        targets = np.eye(self._logits.shape[1], dtype=np.float32)[labels, None]
        return Adapted(self._logits, self._folds, self._kernel(rows), rows, targets)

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
