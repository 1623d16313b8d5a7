"""Studies, and how their ratings become labels."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, PositiveFloat, field_validator

from volclass.core.settings import Settings
from volclass.labels.settings import METHOD, REMOVED_METHOD, TEMPERATURE, Method

NO_DATA_SET = "none"

Draws = Annotated[int, Field(ge=100, le=100_000)]


class Study(Settings):
    path: Path
    scale: tuple[float, float] = (-1, 1)
    rates: str = NO_DATA_SET
    exclude_raters: tuple[Annotated[str, Field(coerce_numbers_to_str=True)], ...] = ()

    @property
    def inputs(self) -> tuple[Path, ...]:
        return (self.path,)

    @field_validator("scale")
    @classmethod
    def _check_order(cls, scale: tuple[float, float]) -> tuple[float, float]:
        if scale[0] >= scale[1]:
            raise ValueError("the low end must come first")
        return scale


class AgreementParams(Settings):
    bootstrap_draws: Draws = 2000


class SoftLabelParams(Settings):
    method: Method = METHOD
    temperature: PositiveFloat = TEMPERATURE
    rater_draws: Draws = 500

    @field_validator("method", mode="before")
    @classmethod
    def _name_the_cure(cls, method: object) -> object:
        if method == REMOVED_METHOD:
            raise ValueError(f"{method} was removed. Run `volclass init --update` to use {METHOD}")
        return method
