"""Splitting, training and promotion."""

from typing import Any

from pydantic import Field, NonNegativeFloat, field_validator

from volclass.core.settings import Settings
from volclass.learn.settings import UNTONED, VitSettings

# A spectrogram has no lamp to correct for, and its axes cannot be swapped.
_SPECTROGRAM = {
    "tone": UNTONED,
    "pooling": "depths",
    "sample_invariance": 0,
    "damping": 0,
    "balance": 1,
}
_UPRIGHT = {"quarter_turns": False, "flips": False}


class SplitParams(Settings):
    folds: int = Field(5, ge=3)


class SpectrogramParams(Settings):
    sets: tuple[str, ...]
    network: VitSettings

    @field_validator("network", mode="before")
    @classmethod
    def _fill_own_defaults(cls, network: Any) -> Any:
        if not isinstance(network, dict):
            return network
        changes = network.get("augmentation", {})
        upright = _UPRIGHT | changes if isinstance(changes, dict) else changes
        return _SPECTROGRAM | network | {"augmentation": upright}

    @field_validator("network")
    @classmethod
    def _check_pictures_alone(cls, network: VitSettings) -> VitSettings:
        if network.features:
            raise ValueError("features is for ash alone")
        return network


class PublishParams(Settings):
    tolerance: NonNegativeFloat = 0.02
