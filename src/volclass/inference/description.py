"""A model card in words, for the model's folder and the registry."""

from collections.abc import Sequence
from pathlib import Path

from volclass.inference.card import SYNTHETIC_WARNING, Card
from volclass.learn.held_out import SPLITS

# A bootstrap of fewer gives limits that are far too narrow.
_FEWEST_ITEMS = 15
_SHOWN = ("macro_f1", "accuracy", "ece")
_MOST_LISTED = 20
_ROLES = {"train": "Training folds", "validation": "Validation fold", "test": "Test fold"}

GROUPING = {
    "sample": "Whole samples are held out, so the scores are for samples that a fit never saw.",
    "time": "Whole periods of time are held out, so that repeating events do not inflate a score.",
    "grain": (
        "Items were split one by one, for want of three samples or more. Only that score is "
        "known; on a new sample, expect less."
    ),
}
NARROW_LIMITS = (
    "Limits from three samples or periods or fewer, as one fold usually has, cover only the draw "
    "of items. Another sample or period may well score outside them."
)


def with_limits(card: Card, split: str, metric: str = "macro_f1") -> str:
    if (name := f"{split}_{metric}") not in card.metrics:
        return "-"
    value, low, high = (card.metrics.get(name + end) for end in ("", "_low", "_high"))
    if (items := card.metrics.get(f"{split}_items", _FEWEST_ITEMS)) < _FEWEST_ITEMS:
        return f"{value:.2f} (only {items:.0f} items)"
    # Cards of format 1 have limits for macro-F1 alone.
    return f"{value:.2f}" if low is None else f"{value:.2f} ({low:.2f}-{high:.2f})"


def describe(card: Card) -> str:
    """Markdown: the data, classes, scores and limits."""
    scores = [
        f"| {split}: {meaning} | {' | '.join(with_limits(card, split, m) for m in _SHOWN)} |"
        for split, meaning in SPLITS.items()
        if f"{split}_accuracy" in card.metrics
    ]
    limits = [
        *(card.caveats or [GROUPING[card.grouped_by]]),
        *([] if card.grouped_by == "grain" else [NARROW_LIMITS]),
        "Chance alone gives some calibration error, the more so the fewer the items.",
        "The scores come from fits on part of the data; this model is a refit on all of it.",
        "It gives every item one of its classes. Distrust those that it marks `unfamiliar`.",
    ]
    if window := card.window:
        low_hz, high_hz = window.band_hz
        limits.append(f"It reads {window.length_s:g} s of an event at {low_hz:g}-{high_hz:g} Hz.")
    classes = [f"{name} ({count:,})" for name, count in card.class_items.items()] or card.classes
    lines = [
        f"# {card.title}\n",
        *([f"**{SYNTHETIC_WARNING}**\n"] if card.synthetic else []),
        f"Trained on {card.items:,} items (data hash `{card.data_hash[:12]}`).",
        *([f"It starts from `{Path(card.network.backbone).name}`."] if card.network else []),
        f"Classes: {', '.join(classes)}.\n",
        *(f"- {title}: {_listed(card.groups[r])}" for r, title in _ROLES.items() if card.groups),
        "",
        "| Scored on | Macro-F1 (95% limits) | Accuracy | Calibration error |\n|---|---|---|---|",
        *scores,
        "",
        *(f"- {limit}" for limit in limits),
    ]
    return "\n".join(lines) + "\n"


def _listed(names: Sequence[str]) -> str:
    """As code, so that a name stays text in MLflow's Markdown."""
    shown = [f"`{' '.join(name.replace('`', ' ').split())}`" for name in names[:_MOST_LISTED]]
    more = len(names) - len(shown)
    return ", ".join(shown) + f" and {more:,} more" * bool(more)
