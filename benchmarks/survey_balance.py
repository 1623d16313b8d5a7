"""How evenly batches fill when most visitors leave, beside the paper's fewest-visits rule.

Both rules meet the same simulated visitors. Ours runs on the real store, with a simulated clock.
"""

import argparse
import heapq
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.core.items import ItemViews
from volclass.survey.answers import batch_fill, sitting_answers, update_answer
from volclass.survey.database import (
    FrozenItem,
    add_rater,
    freeze,
    neediest_batch,
    open_store,
    start_sitting,
)

VISITORS, AT_ONCE, LEAVING, BATCHES, SIZE = 500, 5, 0.82, 8, 10


@dataclass(frozen=True)
class Visit:
    start_s: float
    answers_s: np.ndarray


def draw_visits(seed: int, event_s: float, most_before_leaving: int) -> list[Visit]:
    """Everyone takes a batch, which is the hardest case. One arrives whenever another goes."""
    random = np.random.default_rng(seed)
    free_s, visits = [0.0] * AT_ONCE, []
    for _ in range(VISITORS):
        start_s = heapq.heappop(free_s)
        answers = random.integers(most_before_leaving + 1) if random.random() < LEAVING else SIZE
        pace_s = event_s * random.lognormal(0, 0.5)
        times_s = start_s + np.cumsum(random.exponential(pace_s, answers + 1))
        visits.append(Visit(start_s, times_s[:-1]))
        heapq.heappush(free_s, times_s[-1])
    return visits


def fewest_visits(visits: list[Visit]) -> np.ndarray:
    visited, finished = np.zeros((2, BATCHES), int)
    for visit in visits:
        batch = visited.argmin()
        visited[batch] += 1
        finished[batch] += len(visit.answers_s) == SIZE
    return finished


def neediest(visits: list[Visit]) -> np.ndarray:
    store = open_store(Path(":memory:"))
    freeze(store, [[FrozenItem("", "", None, ItemViews({}))] * SIZE] * BATCHES, "audit")
    moments = [(s, n) for n, visit in enumerate(visits) for s in (visit.start_s, *visit.answers_s)]
    unanswered = {}
    for now_s, visitor in sorted(moments):
        if visitor in unanswered:
            update_answer(store, unanswered[visitor].pop(), now_s, {"VT": 1})
        else:
            rater = add_rater(store, str(visitor))
            batch = neediest_batch(store, rater, now_s)
            start_sitting(store, rater, batch, now_s)
            unanswered[visitor] = sitting_answers(store, rater, batch)
    return batch_fill(store, "b")["finished"].to_numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    rows = []
    for scene, event_s, most in [
        ("40 s an event; leave at once", 40, 0),
        ("40 s an event; leave after 0-9", 40, 9),
        ("a rush, 1 s an event; leave after 0-9", 1, 9),
    ]:
        for seed in range(options.seed, options.seed + options.simulations):
            visits = draw_visits(seed, event_s, most)
            ours, papers = neediest(visits), fewest_visits(visits)
            assert ours.sum() == papers.sum()
            rows += [(scene, "volclass", np.ptp(ours)), (scene, "fewest visits", np.ptp(papers))]
    gaps = pd.DataFrame(rows, columns=["visitors", "rule", "gap"])
    summary = gaps.groupby(["visitors", "rule"], sort=False)["gap"].agg(
        within_3=lambda gap: f"{(gap <= 3).mean():.0%}", median_gap="median", worst_gap="max"
    )
    print(f"Gap between the fullest and emptiest batch in {options.simulations} simulations")
    print(summary.to_string())


if __name__ == "__main__":
    main()
