"""Splitting, training and promotion."""

from pydantic import Field, NonNegativeFloat, field_validator

from volclass.core.settings import Settings
from volclass.learn.settings import VitSettings


class SplitParams(Settings):
    folds: int = Field(5, ge=3)


class SpectrogramParams(Settings):
    sets: tuple[str, ...]
    network: VitSettings

    @field_validator("network")
    @classmethod
    def _check_pictures_alone(cls, network: VitSettings) -> VitSettings:
        if network.features:
            raise ValueError("features is for ash alone")
        return network


class PublishParams(Settings):
    tolerance: NonNegativeFloat = 0.02
