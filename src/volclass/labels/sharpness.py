"""How sure a study's labels may be, judged by leaving half of each event's raters out."""

import numpy as np

from volclass.labels.pool import group_sums
from volclass.labels.support import top_shares

UNFITTED = 2.0
"""The sharpness where no event has two raters. It also starts every fit, as three events."""

_PRIOR_EVENTS = 3
_SHARPEST = 8.0
# A small study is halved in several ways, since one way would be a matter of luck.
_ANSWERS_WANTED, _MOST_HALVINGS = 20_000, 30
_TINY = 1e-12


def fit_sharpness(
    support: np.ndarray, weights: np.ndarray, events: np.ndarray, raters: np.ndarray
) -> float:
    """The power at which half a panel's label is as sure as the other half bears out.

    That is, its top probability averages how often the other half puts the same class first.
    It is never below 1, so that no label is less sure than the ratings themselves.
    `support` is by class and answer, and each of the answers' `events` has two or more of them.
    """
    if (np.count_nonzero(support, axis=0) == 1).all():
        return 1.0  # Shares of votes are left as they are.
    events = np.unique(events, return_inverse=True)[1]
    rng = np.random.default_rng(0)
    halvings = np.clip(_ANSWERS_WANTED // len(events), 1, _MOST_HALVINGS)
    queues = (rng.permutation(raters.max() + 1)[raters] for _ in range(halvings))
    weighted = np.vstack([support * weights, weights])
    sums = np.hstack([group_sums(weighted, _halves(events, queue)) for queue in queues])
    means = sums[:-1] / sums[-1]
    # A half that holds only a guesser says little about the other.
    pairs = sums[-1].reshape(-1, 2)
    trust = pairs.min(axis=1) / pairs.sum(axis=1)
    tops = top_shares(means)
    agreed = np.average((tops[:, ::2] * tops[:, 1::2]).sum(axis=0), weights=trust)
    logs = np.log(np.maximum(means / means.max(axis=0), _TINY))

    def confidence(power: float) -> float:
        return float(np.average(1 / np.exp(power * logs).sum(axis=0), weights=trust.repeat(2)))

    wanted = np.average([agreed, confidence(UNFITTED)], weights=[events.max() + 1, _PRIOR_EVENTS])
    # By bisection, since importing SciPy would take longer than most studies' labels do.
    low, high = 1.0, _SHARPEST
    while high - low > 0.01:
        middle = (low + high) / 2
        low, high = (middle, high) if confidence(middle) < wanted else (low, middle)
    return low


def _halves(events: np.ndarray, queue: np.ndarray) -> np.ndarray:
    """Each answer's half: 2n or 2n + 1 for event n. Raters join by turns, in `queue`'s order."""
    order = np.argsort(events * (queue.max() + 1) + queue, kind="stable")
    halves = np.empty(len(events), int)
    halves[order] = 2 * events[order] + np.arange(len(events)) % 2
    return halves
