"""What a rater's browser may send. Whatever it leaves out stays as it was."""

import re
from collections.abc import Collection, Iterable
from typing import Annotated

from pydantic import AfterValidator, Field
from starlette.exceptions import HTTPException

from volclass.core.settings import Settings

MAX_COMMENT = 2000
MAX_LINE = 200
MAX_YEARS = 80


def _printable(text: str) -> str:
    """Without control characters, which no table or terminal should be given."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text).strip()


Line = Annotated[str, Field(max_length=MAX_LINE), AfterValidator(_printable)]


class AnswerChange(Settings):
    scores: dict[str, Annotated[float, Field(ge=-1, le=1)] | None] = Field(default_factory=dict)
    other_description: Line | None = None
    comment: Annotated[str, Field(max_length=MAX_COMMENT), AfterValidator(_printable)] | None = None


class ProfileChange(Settings):
    role: Line | None = None
    years_experience: Annotated[float, Field(ge=0, le=MAX_YEARS)] | None = None
    regions: Annotated[list[Line], Field(max_length=100)] = Field(default_factory=list)
    usefulness: dict[str, Annotated[int, Field(ge=1, le=10)] | None] = Field(default_factory=dict)


def check_offered(chosen: Iterable[str], offered: Collection[str]) -> None:
    if not all(name in offered for name in chosen):
        raise HTTPException(422, "The questionnaire has changed. Please reload the page.")
