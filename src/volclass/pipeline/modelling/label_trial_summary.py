"""What a label trial found, in words."""

import pandas as pd

from volclass.core.settings import Settings
from volclass.inference.card import GroupedBy

ARMS = {"soft": "soft labels", "majority": "the majority's label", "one_rater": "one rater's label"}


class TrialSummary(Settings):
    obstacle: str = ""
    """Why there is no trial, if that is so."""
    items: int = 0
    audited: int = 0
    votes_per_item: float = 0
    folds: int = 0
    grouped_by: GroupedBy = "grain"
    resampled: GroupedBy = "grain"
    distinct: int = 0
    """How many of the items are left once duplicates count as one."""


def verdicts(scores: pd.DataFrame) -> list[str]:
    """A sentence for each hard arm. One measure decides, so that twelve are not fished in."""
    decisive = scores.query(
        "reference == 'votes' and calibration == 'temperature' and metric == 'log_loss'"
    )
    sentences = []
    for row in decisive[decisive["arm"] != "soft"].to_dict("records"):
        low, high = row["difference_low"], row["difference_high"]
        finding = (
            "did better than"
            if low > 0
            else "did worse than"
            if high < 0
            else "cannot be told from"
        )
        sentences.append(
            f"Soft labels {finding} {ARMS[row['arm']]}, whose cross-entropy differs by "
            f"{row['difference']:+.3f} ({low:+.3f} to {high:+.3f})."
        )
    return sentences
