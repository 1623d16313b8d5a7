"""A picture of a grain, as a model takes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import ValidationError

from volclass.ash.features import FEATURE_NAMES, grain_features
from volclass.ash.grains import read_grain
from volclass.ash.masks import input_image
from volclass.ash.pictures import BY_PARAMS, Remarks, tell_remarks
from volclass.ash.settings import VERSION, Preprocessing
from volclass.ash.sources import HeldImage, Pixels
from volclass.core.errors import InputError
from volclass.core.files import write_json
from volclass.core.items import Preprocessor

_STEPS_FILE = "preprocessing.json"


@dataclass(frozen=True)
class CutOut:
    """A grain that is already cropped and masked, so that a model takes it as it is."""

    pixels: np.ndarray


@dataclass(frozen=True)
class AshPreprocessor(Preprocessor):
    column: ClassVar = "image"
    requirements: ClassVar = "opencv-python-headless pillow tifffile imagecodecs defusedxml numba"
    feature_names: ClassVar = FEATURE_NAMES

    steps: Preprocessing
    _told: set[Remarks] = field(default_factory=set, compare=False, repr=False)

    @property
    def version(self) -> int:
        return self.steps.version

    def read(self, source: bytes | Path | Pixels | CutOut) -> np.ndarray:
        """The picture's one grain, as RGBA."""
        if isinstance(source, CutOut):
            return source.pixels
        if not isinstance(source, bytes | Path | Pixels):
            raise InputError(f"Give a path, an array or a PIL image, not {type(source).__name__}.")
        content = HeldImage(source).read() if isinstance(source, Pixels) else source
        content = content.read_bytes() if isinstance(content, Path) else content
        grain = read_grain(content, self.steps)
        if grain.remarks not in self._told:
            self._told.add(grain.remarks)
            tell_remarks({"some pictures": grain.remarks}, f"{BY_PARAMS}, and retrain")
        return grain.pixels

    def features(self, item: np.ndarray) -> np.ndarray:
        return grain_features(item)

    def image(self, item: np.ndarray, size_px: int) -> np.ndarray:
        return input_image(item, size_px)

    def save(self, folder: Path) -> None:
        write_json(self.steps.model_dump(), folder / _STEPS_FILE)

    @classmethod
    def load(cls, folder: Path, version: int, settings: Mapping[str, Any]) -> Self:
        if version > VERSION:
            raise InputError(f"{folder} has the preprocessing of a newer volclass.")
        file = folder / _STEPS_FILE
        try:
            saved = Preprocessing.model_validate_json(file.read_bytes() if file.exists() else "{}")
        except ValidationError:
            raise InputError(f"{file} is damaged, or from a newer volclass.") from None
        return cls(Preprocessing(version=version, bit_depth=saved.bit_depth))
