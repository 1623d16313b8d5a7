"""The versions of how a picture becomes pixels, a mask and features.

A model names the version that it was trained with, and is always given that one.

1. volclass 0.2.0. It differs only in its pixels, which `pictures_v1` still gives.
2. Any layout, bit depth and colour profile becomes 8-bit sRGB.
"""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, ValidationError

from volclass.core.errors import InputError
from volclass.core.settings import Settings

VERSION = 2
"""What new models are trained with."""
PREPROCESSING_FILE = "preprocessing.json"

BitDepth = Annotated[int, Field(ge=8, le=16)]


class Preprocessing(Settings):
    version: int = VERSION
    bit_depth: BitDepth | None = None
    """Of pictures stored in 16 bits or more, in place of what their tags or values say."""

    @classmethod
    def of_model(cls, version: int, folder: Path) -> Self:
        """The card's `version`, with the bit depth that was set for training, if any."""
        if not (file := folder / PREPROCESSING_FILE).exists():
            return cls(version=version)
        try:
            return cls(
                version=version, bit_depth=cls.model_validate_json(file.read_bytes()).bit_depth
            )
        except ValidationError:
            raise InputError(f"{file} is damaged, or from a newer volclass.") from None

    def with_bit_depth(self, bit_depth: int | None) -> Self:
        if bit_depth is None:
            return self
        if self.version == 1:
            raise InputError(
                "The model is from volclass 0.2.0, and reads pictures as that did, with no bit "
                "depth to set. Retrain it with `dvc repro`."
            )
        return type(self)(version=self.version, bit_depth=bit_depth)


DEFAULT_PREPROCESSING = Preprocessing()
