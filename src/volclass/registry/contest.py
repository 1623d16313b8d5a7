"""Which model should be the champion."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from volclass.inference.card import Card
from volclass.inference.description import with_limits
from volclass.learn.held_out import unpack, widest
from volclass.learn.metrics import macro_f1


@dataclass(frozen=True)
class Verdict:
    promote: bool
    reason: str


def best_on_validation(cards: Sequence[Card]) -> Card:
    """Scores compare only within a data set: the first that is real leads, else the first."""
    leading = min(cards, key=lambda card: card.synthetic).data_set
    return max(
        (card for card in cards if card.data_set == leading),
        key=lambda card: (
            card.metrics["validation_macro_f1"],
            -card.metrics["validation_log_loss"],
        ),
    )


def judge(
    challenger: tuple[Card, pd.DataFrame], holder: tuple[Card, pd.DataFrame], tolerance: float
) -> Verdict:
    """Compare two models, each a card and its held-out predictions, on the items that both have.

    Both are scored against today's labels, and today's test fold is left out.
    """
    (new, new_rows), (old, old_rows) = challenger, holder
    if new.synthetic != old.synthetic:
        return Verdict(old.synthetic, "a model of real data goes before a synthetic one")
    if set(new.classes) != set(old.classes) or new.window != old.window:
        return Verdict(True, "the classes or the window have changed, so scores do not compare")
    new_rows = widest(new_rows).query("role != 'test'")
    old_rows = widest(old_rows).drop_duplicates("content").set_index("content")
    new_rows = new_rows[new_rows["content"].isin(old_rows.index)]
    if new_rows.empty:
        return _judge_apart(new, old, tolerance)
    truth, new_predicted, weights = unpack(new_rows, new.classes)
    old_predicted = unpack(old_rows.loc[new_rows["content"]], new.classes)[1]
    new_f1, old_f1 = (macro_f1(truth, given, weights) for given in (new_predicted, old_predicted))
    return Verdict(
        new_f1 >= old_f1 - tolerance,
        f"macro-F1 is {new_f1:.2f} against the champion's {old_f1:.2f} "
        f"on {len(new_rows)} held-out items",
    )


def _judge_apart(new: Card, old: Card, tolerance: float) -> Verdict:
    """New data can move the held-out folds. Scores on other items show only a wide gap."""
    reason = "the two have no held-out item in common"
    if new.data_set != old.data_set:
        return Verdict(True, reason)
    best, worst = new.metrics["validation_macro_f1_high"], old.metrics["validation_macro_f1_low"]
    return Verdict(
        best >= worst - tolerance,
        f"{reason}; on its own validation fold macro-F1 is {with_limits(new, 'validation')}, "
        f"and the champion's was {with_limits(old, 'validation')}",
    )
