"""Active learning: which items to label next, and what more labels would gain.

The learner here is the linear model, which fits in milliseconds.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from volclass.learn.examples import balanced_weights
from volclass.learn.logistic import Logistic, fit_logistic
from volclass.learn.metrics import class_f1_of_sums, score_terms, softmax
from volclass.learn.settings import LinearSettings

_CANDIDATES_PER_ITEM = 3
# Variety costs the cube of the count, and a larger round is varied anyway.
_MOST_VARIED = 500
_SHARES = np.geomspace(1 / 8, 1, 6)
_DRAWS, _MOST_REPEATS, _REPEATED_ITEMS = 400, 6, 2000
FURTHER_LABELS = 100


def fit_quickly(features: np.ndarray, targets: np.ndarray) -> Logistic:
    usual = LinearSettings()
    weights = balanced_weights(targets, np.ones(len(targets)), usual.balance)
    return fit_logistic(features, targets, weights, usual.penalty)


def doubt(probabilities: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
    """High where the first class hardly leads the second, and where a scarce class is likely.

    >>> doubt(np.array([[0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0, 1]]), np.array([99, 99, 3])).round(2)
    array([0.1, 0.3, 0. ])
    """
    ranked = np.sort(probabilities)
    return (1 - ranked[:, -1] + ranked[:, -2]) * (probabilities @ (class_counts + 1) ** -0.5)


def varied_choice(
    points: np.ndarray, doubts: np.ndarray, labelled: np.ndarray, count: int
) -> np.ndarray:
    """The positions of `count` of the most doubtful `points`, unlike each other and the `labelled`.

    Each in turn is the one that best stands for the doubtful items that nothing stands for yet
    (greedy facility location).

    >>> points = np.array([[0], [0.1], [0.2], [5], [5.1], [9]])
    >>> varied_choice(points, np.array([1, 1, 1, 0.8, 0.9, 0.9]), np.array([[9]]), 2).tolist()
    [1, 4]
    """
    candidates = np.argsort(-doubts, kind="stable")[: _CANDIDATES_PER_ITEM * count]
    if not 0 < count <= _MOST_VARIED or len(candidates) <= count:
        return candidates[:count]
    distances = cdist(points[candidates], points[candidates], "sqeuclidean")
    width = np.median(distances) / 2 or 1
    similarity, weights, chosen = np.exp(-distances / width), doubts[candidates], list[int]()
    nearest = cdist(points[candidates], labelled, "sqeuclidean").min(axis=1, initial=np.inf)
    covered = np.exp(-nearest / width)
    for _ in range(count):
        gains = (similarity - covered).clip(0) @ weights
        gains[chosen] = -1
        chosen.append(gains.argmax())
        covered = np.maximum(covered, similarity[chosen[-1]])
    return candidates[chosen]


@dataclass(frozen=True)
class LearningCurve:
    """Macro-F1 on held-out items, against the number of labels learnt from.

    `scores` has a row for the items as they are, and then one for each bootstrap draw of them.
    """

    labels: int
    sizes: np.ndarray
    scores: np.ndarray
    class_f1: np.ndarray
    """At the largest size. NaN for a class that was neither scored nor predicted."""

    def expected(self, sizes: np.ndarray) -> np.ndarray:
        """The scores at `sizes`, if what they fall short of their limit goes as 1 / sqrt(size)."""
        # The largest sizes say most about what comes next.
        slope, limit = np.polyfit(self.sizes**-0.5, self.scores[0], 1, w=np.sqrt(self.sizes))
        return np.clip(limit + min(slope, 0) * sizes**-0.5, 0, 1)

    @property
    def gain(self) -> float:
        """What `FURTHER_LABELS` random labels would add."""
        return float(np.diff(self.expected(np.array([0, FURTHER_LABELS]) + self.labels))[0])


def learning_curve(
    features: np.ndarray, targets: np.ndarray, scored: np.ndarray, folds: np.ndarray, seed: int
) -> LearningCurve:
    """Fit on growing random parts of the other folds, and score the items that are `scored`."""
    random, names = np.random.default_rng(seed), np.unique(folds)
    repeats = int(np.clip(_REPEATED_ITEMS // len(folds), 1, _MOST_REPEATS))
    rows = np.flatnonzero(scored)
    draws = random.multinomial(len(rows), np.full(len(rows), 1 / len(rows)), _DRAWS)
    weights = np.vstack([np.ones(len(rows)), draws])
    sizes, sums = np.zeros(len(_SHARES)), []
    for _ in range(repeats):
        predicted = np.zeros((len(_SHARES), *targets.shape))
        for fold in names:
            held_out, pool = folds == fold, random.permutation(np.flatnonzero(folds != fold))
            for at, share in enumerate(_SHARES):
                learnt = pool[: max(2, round(share * len(pool)))]
                model = fit_quickly(features[learnt], targets[learnt])
                predicted[at, held_out] = softmax(model.logits(features[held_out]))
                sizes[at] += len(learnt) * held_out.mean() / repeats
        sums.append([weights @ score_terms(targets[rows], one[rows]) for one in predicted])
    by_class = class_f1_of_sums(np.sum(sums, axis=0))
    return LearningCurve(len(folds), sizes, np.nanmean(by_class, axis=-1).T, by_class[-1, 0])
