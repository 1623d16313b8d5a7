"""Where each answer stands in another tool's export."""

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from volclass.core.settings import Settings
from volclass.core.tables import one_line
from volclass.survey.questionnaire import Name, PlotName
from volclass.survey.ratings import check_class_names


def _by_code(value: object) -> object:
    """A list of events is numbered from 1."""
    return {str(n): item for n, item in enumerate(value, 1)} if isinstance(value, list) else value


def _by_name(value: object) -> object:
    """A list of classes stands for itself."""
    return {str(name): name for name in value} if isinstance(value, list) else value


def _check_classes(classes: dict[str, str]) -> dict[str, str]:
    check_class_names(classes.values())
    return classes


class ColumnMap(Settings):
    """Headings, in which {event} and {class} stand for the keys of `events` and `classes`."""

    events: Annotated[dict[str, str], BeforeValidator(_by_code), Field(min_length=1)]
    classes: Annotated[
        dict[str, Name],
        BeforeValidator(_by_name),
        Field(min_length=1),
        AfterValidator(_check_classes),
    ]
    score: str
    scale: tuple[float, float] = (-1, 1)
    answers: dict[str, str] = Field(default_factory=dict)
    """The score that each answer in words stands for; none, for one such as "don't know"."""
    batch: Name | None = None
    other_description: str | None = None
    comment: str | None = None
    role: str | None = None
    years_experience: str | None = None
    regions: str | None = None
    usefulness: dict[PlotName, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if "{class}" not in self.score:
            raise ValueError("score must hold {class}, as in 'Q{event}_{class}'")
        if self.scale[0] >= self.scale[1]:
            raise ValueError("scale must run from a low number to a high one")
        if len(set(self.events.values())) < len(self.events):
            raise ValueError("an event is listed twice")
        return self

    def heading(self, pattern: str, event_code: str, class_code: str = "") -> str:
        """Without {event} in `pattern`, the nth column of that heading is the nth event's."""
        heading = one_line(pattern.replace("{class}", class_code).replace("{event}", event_code))
        number = list(self.events).index(event_code) + 1
        return heading if "{event}" in pattern or number == 1 else f"{heading}#{number}"
