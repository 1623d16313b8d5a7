"""Experiments that inform a choice, and make no model."""

from pydantic import PositiveInt

from volclass.core.settings import Settings
from volclass.learn.comparison.settings import ComparisonSettings


class ComparisonParams(ComparisonSettings):
    sets: tuple[str, ...]


class LabelTrialParams(Settings):
    studies: tuple[str, ...]
    lone_raters: PositiveInt = 3
