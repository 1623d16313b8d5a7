"""Simulated raters, who disagree about as much as those of Mitchinson et al. (2025)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

# The paper's Table 1.
_EXPERIENCE = {
    "Student": 3,
    "Under 1 year": 3,
    "1-5 years": 14,
    "5-10 years": 19,
    "10-20 years": 28,
    "Over 20 years": 22,
}
_ROLES = ("Volcano seismologist", "Seismologist", "Volcanologist", "Analyst")
_REGIONS = ("Southwest Pacific", "South America", "North America", "Europe", "Asia")
_USEFULNESS = {"trace": 7.6, "onset": 6.0, "spectrogram": 8.4, "spectrum": 6.8}
_COMMENTS = (
    "Could be two events, one on the tail of the other.",
    "Hard to say from one station.",
    "The path may have taken out the high frequencies.",
    "I would want a longer window.",
)
# ICC(2,1), within the range of the paper's Table 2. Any other class is as clear as LP.
_AGREEMENT = {"VT": 0.5, "HYB": 0.15, "LP": 0.47, "OT": 0.08}
_BIAS_SD, _NOISE_SD = 0.22, 0.5


def simulate_scores(
    memberships: np.ndarray, skill: np.ndarray, raters: int, rng: np.random.Generator
) -> np.ndarray:
    """Slider positions by rater, event and class, for true `memberships` by event and class.

    `skill` is how far a class's slider follows the truth. A rater adds a bias of their own for
    each class, and noise. Sliders stop at -1 and 1, where many answers pile up.
    """
    events, classes = memberships.shape
    bias = rng.normal(0, _BIAS_SD, (raters, 1, classes))
    noise = rng.normal(0, _NOISE_SD, (raters, events, classes))
    return np.clip(-0.6 + skill * memberships + bias + noise, -1, 1).round(2)


def simulate_ratings(
    memberships: pd.DataFrame,
    batches: pd.DataFrame,
    raters_per_batch: tuple[int, int] = (10, 13),
    seed: int = 0,
    flaws: bool = True,
) -> pd.DataFrame:
    """A ratings table for `batches`, which has `batch` and `event`.

    `memberships` is indexed by event and has one column per class. Each batch has from
    `raters_per_batch[0]` to `[1]` raters of its own. With `flaws`, one in every third batch
    stops early, one in the second answers at random, and one in the third reverses the scale.
    """
    rng = np.random.default_rng(seed)
    skill = _skill(memberships)
    answers: list[pd.DataFrame] = []
    for number, (_, batch) in enumerate(batches.groupby("batch", sort=False)):
        truth = memberships.loc[batch["event"]].to_numpy()
        raters = int(rng.integers(*raters_per_batch, endpoint=True))
        scores = simulate_scores(truth, skill, raters, rng)
        if flaws and number == 1:
            scores[-1] = rng.uniform(-1, 1, truth.shape).round(2)
        if flaws and number == 2:
            scores[-1] *= -1
        for position, sliders in enumerate(scores):
            finished = not (flaws and number % 3 == 0 and position == len(scores) - 1)
            rows = batch[["batch", "event"]].assign(rater=f"r{len(answers) + 1:03d}")
            rows[list(memberships)] = sliders
            rows = rows.assign(selection="audit", comment=_comments(truth, rng))
            rows = rows.assign(**_background(finished, rng))
            answers.append(rows if finished else rows.head(len(rows) // 2 + 1))
    if not answers:
        return pd.DataFrame(columns=["batch", "event", "rater", *memberships])
    return pd.concat(answers, ignore_index=True)


def _skill(memberships: pd.DataFrame) -> np.ndarray:
    """The skill at which each class's ICC(2,1) comes out near `_AGREEMENT`."""
    single = np.array([_AGREEMENT.get(name, _AGREEMENT["LP"]) for name in memberships])
    signal_sd = np.hypot(_BIAS_SD, _NOISE_SD) * np.sqrt(single / (1 - single))
    return signal_sd / np.maximum(memberships.to_numpy().std(axis=0), 0.1)


def _comments(truth: np.ndarray, rng: np.random.Generator) -> Sequence[str]:
    """Mostly on the events that no class owns."""
    moved = rng.random(len(truth)) < 0.25 * (1 - truth.max(axis=1))
    return list(np.where(moved, rng.choice(_COMMENTS, len(truth)), ""))


def _background(finished: bool, rng: np.random.Generator) -> dict[str, object]:
    shares = np.array(list(_EXPERIENCE.values())) / sum(_EXPERIENCE.values())
    usefulness = {
        f"usefulness_{plot}": np.clip(round(rng.normal(mean, 1.5)), 1, 10) if finished else np.nan
        for plot, mean in _USEFULNESS.items()
    }
    return {
        "role": rng.choice(_ROLES),
        "years_experience": rng.choice(list(_EXPERIENCE), p=shares),
        "regions": rng.choice(_REGIONS),
        "finished": int(finished),
        **usefulness,
    }
