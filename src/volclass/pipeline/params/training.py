"""Splitting, training and promotion."""

from pydantic import Field, NonNegativeFloat

from volclass.core.settings import Settings


class SplitParams(Settings):
    folds: int = Field(5, ge=3)


class PublishParams(Settings):
    tolerance: NonNegativeFloat = 0.02
