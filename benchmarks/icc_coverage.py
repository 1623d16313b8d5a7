"""How often each 95% interval covers the true ICC, in simulated studies of the paper's size.

Run: python benchmarks/icc_coverage.py [STUDIES]
"""

import sys
from collections.abc import Callable

import numpy as np
import pandas as pd

from volclass.demo.raters import simulate_scores
from volclass.labels.icc import bootstrap_interval, f_interval, icc, panel_size, spearman_brown

EVENTS = 10
Simulate = Callable[[int, int, np.random.Generator], np.ndarray]


def normal_scores(single: float, rater_share: float) -> tuple[Simulate, float]:
    """The ICC's own model. Raters' offsets make up `rater_share` of the disagreement."""
    event, rater, residual = np.sqrt([single, *(1 - single) * np.r_[rater_share, 1 - rater_share]])

    def simulate(events: int, raters: int, rng: np.random.Generator) -> np.ndarray:
        noise = rng.normal(0, residual, (events, raters))
        return rng.normal(0, event, (events, 1)) + rng.normal(0, rater, raters) + noise

    return simulate, single


def slider_scores(share: float, skill: float) -> tuple[Simulate, float]:
    """The demo's raters: bounded sliders, for a class that makes up `share` of the events."""

    def simulate(events: int, raters: int, rng: np.random.Generator) -> np.ndarray:
        memberships = rng.beta(1.5 * share, 1.5 * (1 - share), (events, 1))
        return simulate_scores(memberships, np.array([skill]), raters, rng)[..., 0].T

    # The true ICC is the correlation of two random raters' scores of a random event.
    rng = np.random.default_rng(0)
    pairs = np.concatenate([simulate(20, 2, rng) for _ in range(20_000)])
    return simulate, float(np.corrcoef(pairs.T)[0, 1])


def coverage(simulate: Simulate, truth: float, missing: float, studies: int) -> np.ndarray:
    """In percent: of ICC(2,1) and ICC(2,k) by the F interval, then by the bootstrap's."""
    rng = np.random.default_rng(1)
    covered = []
    for _ in range(studies):
        scores = simulate(EVENTS, rng.integers(10, 14), rng)
        scores[rng.random(scores.shape) < missing] = np.nan
        for ends in f_interval(scores, icc(scores).single), bootstrap_interval(scores, 1000, rng):
            low, true, high = spearman_brown([ends[0], truth, ends[1]], panel_size(scores))
            covered += [ends[0] <= truth <= ends[1], low <= true <= high]
    return 100 * np.reshape(covered, (studies, 4)).mean(axis=0)


def main(studies: int = 1000) -> None:
    cases = [
        *((f"normal, offsets {share:.0%}", *normal_scores(single, share))
          for share in (0.15, 0.5) for single in (0.02, 0.12, 0.45, 0.8)),
        *((f"sliders, class {share:.0%} of events", *slider_scores(share, skill))
          for share, skill in ((0.5, 1.45), (0.3, 1.45), (0.15, 0.7), (0.08, 0.7))),
    ]  # fmt: skip
    rows = [
        (name, truth, f"{missing:.0%}", *coverage(simulate, truth, missing, studies))
        for name, simulate, truth in cases
        for missing in (0, 0.15)
    ]
    headings = ["scores", "ICC(2,1)", "missing", "F 1", "F k", "bootstrap 1", "bootstrap k"]
    print(pd.DataFrame(rows, columns=headings).round(2).to_string(index=False))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
