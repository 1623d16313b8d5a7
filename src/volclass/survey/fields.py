"""The fields of a rater's, each of which is saved as a whole, under the names that pages use.

An item's scores are one field: half from one device and half from another is nobody's judgement.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from volclass.survey.answers import Answer
from volclass.survey.changes import AnswerChange
from volclass.survey.ratings import BACKGROUND


def answer_fields(key: str, answer: Answer | AnswerChange) -> dict[str, object]:
    """All of an answer's, or those that a change gives."""
    names = AnswerChange.model_fields.keys() - {"edits"}
    if isinstance(answer, AnswerChange):
        names &= answer.model_fields_set
    return {f"item-{key}/{name}": getattr(answer, name) for name in names}


def profile_fields(profile: Mapping[str, Any]) -> dict[str, object]:
    background = {f"profile/{name}": profile[name] for name in BACKGROUND if name in profile}
    plots = profile.get("usefulness", {})
    return background | {f"profile/usefulness/{plot}": score for plot, score in plots.items()}


def with_blanks(profile: Mapping[str, Any], plots: Iterable[str]) -> dict[str, Any]:
    """`profile`, with None for each question that it does not answer."""
    usefulness = dict.fromkeys(plots) | profile.get("usefulness", {})
    return dict.fromkeys(BACKGROUND) | dict(profile) | {"usefulness": usefulness}


def label_fields(labels: Mapping[str, str | None]) -> dict[str, object]:
    """The gallery's, from the label at each answer's key."""
    return {f"labels/{key}": label for key, label in labels.items()}
