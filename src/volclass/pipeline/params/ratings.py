"""Studies, and how their ratings become labels."""

from pathlib import Path
from typing import Literal

from pydantic import PositiveFloat, PositiveInt

from volclass.core.settings import Settings

NO_DATA_SET = "none"


class Study(Settings):
    path: Path
    scale: tuple[float, float] = (-1, 1)
    rates: str = NO_DATA_SET

    @property
    def inputs(self) -> tuple[Path, ...]:
        return (self.path,)


class AgreementParams(Settings):
    bootstrap_draws: PositiveInt = 2000


class SoftLabelParams(Settings):
    method: Literal["centred", "paper"] = "centred"
    temperature: PositiveFloat = 0.3
