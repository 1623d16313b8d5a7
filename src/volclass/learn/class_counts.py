"""How many items there really are of each class, given how many a classifier labelled so.

Of n items, N of a class give it N·hit + (n − N)·false alarm labels on average. The likelihood of N
is averaged over the confusion matrices that held-out predictions leave plausible.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import betainc, gammaln, softmax

_DRAWS = 600
# How many items' worth of weight holds a period's confusion to the mean of all periods.
_STEADINESS = np.geomspace(2, 200, 25)
# Closer together near none and all, where labels pin a count down more tightly.
_SHARES = np.sin(np.linspace(0, np.pi / 2, 121)) ** 2
_ODDEST = 0.1
_SUPPORT = np.exp(-1.92)  # Half of chi-squared's 95% point.


def period_confusions(held_out: pd.DataFrame, classes: Sequence[str]) -> np.ndarray:
    """Plausible matrices of P(label | truth) in a new period, shaped (draw, truth, label).

    `held_out` has the `group`, `duplicate_group`, `truth` and `label` of unseen items. A swarm's
    events are alike, and so are the mistakes on them, so each group has a confusion of its own.
    The rows are Dirichlet about their mean, and the groups show how widely.
    """
    rng, size = np.random.default_rng(0), len(classes)
    held_out = held_out.drop_duplicates("duplicate_group")
    groups, names = pd.factorize(held_out["group"])
    counts = np.zeros((len(names), size, size))
    truth, label = (pd.Index(classes).get_indexer(held_out[key]) for key in ("truth", "label"))
    np.add.at(counts, (groups, truth, label), 1)
    totals = counts.sum(axis=2, keepdims=True)

    means, fits = [], []
    for steadiness in _STEADINESS:
        # Items that err together are worth fewer than their number.
        means.append((counts * (steadiness + 1) / (steadiness + totals)).sum(axis=0) + 1 / size)
        prior = steadiness * _rows_to_one(means[-1])
        by_cell = gammaln(counts + prior) - gammaln(prior)
        fits.append(by_cell.sum() - (gammaln(totals + steadiness) - gammaln(steadiness)).sum())
    drawn = rng.choice(len(fits), _DRAWS, p=softmax(fits))
    mean = _rows_to_one(rng.gamma(np.array(means)[drawn]))
    # Some periods are odder than others, and the few that are known seldom include the oddest.
    steadiness = _STEADINESS[drawn] * rng.uniform(_ODDEST, 1, _DRAWS)
    return _rows_to_one(rng.gamma(steadiness[:, None, None] * mean))


def class_counts(
    items: pd.DataFrame, classes: Sequence[str], confusions: np.ndarray, also: Sequence[str] = ()
) -> pd.DataFrame:
    """The `true_counts` of items with a `label`. It is sure if not `labelled_by` the model.

    A class that the model lacks, from people or in `also`, comes last. Any item that the model
    labelled may be of it.
    """
    items = items.reindex(columns=["label", "labelled_by"], fill_value="model")
    items = items[items["label"].fillna("") != ""]
    known, every = items["labelled_by"] != "model", every_class(items["label"], [*classes, *also])

    def tally(names: pd.Series) -> pd.Series:
        return names.value_counts().reindex(every, fill_value=0)

    found = true_counts(tally(items.loc[~known, "label"])[list(classes)], confusions)
    found = found.reindex(every).fillna({"low": 0, "high": (~known).sum()})
    found = found.add(tally(items.loc[known, "label"]), axis=0)
    return found.assign(labelled=tally(items["label"])).astype(int)


def every_class(labels: pd.Series, classes: Sequence[str]) -> list[str]:
    """A model's `classes`, and then any others among the `labels`."""
    return list(dict.fromkeys([*classes, *sorted(set(labels.dropna().unique()) - {""})]))


def true_counts(labelled: pd.Series, confusions: np.ndarray) -> pd.DataFrame:
    """By class: the count `labelled`, and the 95% interval, `low` to `high`, of the true count.

    The interval is for the classifier's mistakes alone, so a perfect one has none:

    >>> true_counts(pd.Series({"LP": 3, "VT": 40}), np.eye(2)[None]).loc["LP"].tolist()
    [3, 3, 3]
    """
    counts = labelled.to_numpy(int)
    rows = [_true_count(counts, confusions, at) for at in range(len(counts))]
    table = pd.DataFrame(rows, labelled.index, ["low", "high"])
    return pd.concat([labelled.astype(int).rename("labelled"), table], axis=1)


def _true_count(counts: np.ndarray, confusions: np.ndarray, at: int) -> tuple[int, int]:
    total, others = counts.sum(), np.arange(len(counts)) != at
    if not total:
        return 0, 0
    # False alarms depend on what the other items are, at which their labels only hint.
    hint = 0.5 + _rows_to_one(counts[others]) * min(counts[others].sum(), 2 * len(counts))
    mix = np.random.default_rng(at).dirichlet(hint, len(confusions))
    hit, alarm = confusions[:, at, at], (mix * confusions[:, others, at]).sum(axis=1)

    near = counts[at] + np.arange(-5, 6)
    tried = np.unique(np.r_[np.round(total * _SHARES), near].clip(0, total))
    own, rest = tried[:, None], total - tried[:, None]
    variance = own * hit * (1 - hit) + rest * alarm * (1 - alarm) + 1 / 24
    errors = (counts[at] - own * hit - rest * alarm) ** 2 / (2 * variance) + np.log(variance) / 2
    likelihood = np.exp(errors.min() - errors).mean(axis=1)

    # Jeffreys's prior on the class's share.
    edges = np.r_[-0.5, (tried[1:] + tried[:-1]) / 2, total + 0.5]
    prior = np.diff(betainc(0.5, 0.5 * others.sum(), (edges + 0.5) / (total + 1)))
    posterior = np.cumsum(likelihood * prior)
    low, high = tried[np.searchsorted(posterior / posterior[-1], [0.025, 0.975])]
    # A central interval would shut out none and all, however well they fit.
    supported = tried[likelihood >= _SUPPORT * likelihood.max()]
    return int(min(low, supported[0])), int(max(high, supported[-1]))


def _rows_to_one(weights: np.ndarray) -> np.ndarray:
    weights = weights + 1e-12
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
