"""What a rater's browser may send. Whatever it leaves out stays as it was."""

import re
from collections.abc import Collection, Iterable
from typing import Annotated

from pydantic import AfterValidator, Field
from starlette.exceptions import HTTPException

from volclass.core.settings import Settings
from volclass.survey.revisions import Edit

MAX_COMMENT = 2000
MAX_LINE = 200
MAX_YEARS = 80


def _printable(text: str) -> str:
    """Without control characters, which no table or terminal should be given."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text).strip()


Line = Annotated[str, Field(max_length=MAX_LINE), AfterValidator(_printable)]


class Change(Settings):
    edits: dict[str, Edit] = Field(default_factory=dict)
    """By the field's name. A field without one is changed whatever its revision."""


class AnswerChange(Change):
    scores: dict[str, Annotated[float, Field(ge=-1, le=1)] | None] = Field(default_factory=dict)
    other_description: Line | None = None
    comment: Annotated[str, Field(max_length=MAX_COMMENT), AfterValidator(_printable)] | None = None
    moved_on: bool | None = None


class ProfileChange(Change):
    role: Line | None = None
    years_experience: Annotated[float, Field(ge=0, le=MAX_YEARS)] | None = None
    regions: Annotated[list[Line], Field(max_length=100)] = Field(default_factory=list)
    usefulness: dict[str, Annotated[int, Field(ge=1, le=10)] | None] = Field(default_factory=dict)


class LabelsChange(Change):
    labels: dict[str, str | None]
    """A class for each answer's key; None takes a label back."""


def check_offered(chosen: Iterable[str], offered: Collection[str]) -> None:
    if gone := [name for name in chosen if name not in offered]:
        raise HTTPException(422, f"{gone[0][:60]} is no longer offered. Please reload the page.")
