"""Multinomial logistic regression on soft labels, with a ridge penalty."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

_FILE = "linear.safetensors"
_FURTHEST_SD = 3
"""A feature counts no further from its mean, so that one wild value cannot decide a label."""
# Keeps finite the intercept of a class that a fold lacks.
_INTERCEPT_PENALTY = 0.01
_PARALLEL_CELLS = 20_000_000


@dataclass(frozen=True)
class Logistic:
    centre: np.ndarray
    spread: np.ndarray
    coefficients: np.ndarray
    """By feature and class."""
    intercepts: np.ndarray

    def logits(self, features: np.ndarray) -> np.ndarray:
        standard = _standardise(features, self.centre, self.spread)
        return standard @ self.coefficients + self.intercepts

    def contributions(self, features: np.ndarray) -> np.ndarray:
        """SHAP values by row, class and feature. With the intercepts, they add up to `logits`."""
        return _standardise(features, self.centre, self.spread)[:, None] * self.coefficients.T

    def save(self, folder: Path) -> None:
        arrays = {name: np.ascontiguousarray(array) for name, array in vars(self).items()}
        save_file(arrays, folder / _FILE)

    @classmethod
    def load(cls, folder: Path) -> "Logistic":
        return cls(**load_file(folder / _FILE))


def fit_logistic(
    features: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: float
) -> Logistic:
    """`minimise_cross_entropy` on standardised features. An unknown value counts as the mean."""
    known = np.ma.masked_invalid(features)
    centre, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
    spread = np.where(spread > 1e-9 * np.abs(centre), spread, np.inf)
    standard = _standardise(features, centre, spread)
    return Logistic(centre, spread, *minimise_cross_entropy(standard, targets, weights, penalty))


def minimise_cross_entropy(
    rows: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    penalty: float,
    nuisances: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients, by column and class, and the intercepts.

    They minimise the weighted sum of cross-entropies, plus half the `penalty` times the squared
    coefficients. Each row of `nuisances` is a change that should not matter, and costs the square
    of its logits.
    """
    from scipy.optimize import minimize
    from scipy.special import log_softmax
    from threadpoolctl import threadpool_limits

    moves = rows[:0] if nuisances is None else nuisances
    shape, masses = (rows.shape[1] + 1, targets.shape[1]), targets * weights[:, None]
    penalties = np.append(np.full(rows.shape[1], penalty), _INTERCEPT_PENALTY)[:, None]

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        values = flat.reshape(shape)
        coefficients = values[:-1].astype(rows.dtype)
        logs, moved = log_softmax(rows @ coefficients + values[-1], axis=1), moves @ coefficients
        errors = np.exp(logs) * masses.sum(axis=1, keepdims=True) - masses
        slopes = errors.T.astype(rows.dtype) @ rows + 2 * moved.T @ moves
        total = np.square(moved).sum() + (penalties * values**2).sum() / 2 - (masses * logs).sum()
        gradient = np.vstack([slopes.T, errors.sum(axis=0)]) + penalties * values
        return total / weights.sum(), gradient.ravel() / weights.sum()

    start = np.zeros(np.prod(shape))
    # NumPy and SciPy each bring a BLAS, whose idle threads spin in each other's way.
    with threadpool_limits(1 if rows.size < _PARALLEL_CELLS else None, "blas"):
        best = minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": 300}).x
    return best.reshape(shape)[:-1], best.reshape(shape)[-1]


def _standardise(features: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.nan_to_num((features - centre) / spread).clip(-_FURTHEST_SD, _FURTHEST_SD)
