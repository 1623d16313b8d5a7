"""Splitting, training and promotion."""

from pydantic import Field, NonNegativeFloat

from volclass.core.settings import Settings
from volclass.learn.settings import VitSettings


class SplitParams(Settings):
    folds: int = Field(5, ge=3)


class SpectrogramParams(Settings):
    sets: tuple[str, ...]
    network: VitSettings


class PublishParams(Settings):
    tolerance: NonNegativeFloat = 0.02
