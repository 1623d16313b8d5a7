"""Settings for ash, and the versions of its preprocessing.

A model names the version that it was trained with, and is always given that one.

1. volclass 0.2.0. `formats.common.decode_v1` still gives its pixels, and `blobs.released_blobs` its
   outlines. What counts as a grain on a scan is decided as in the latest version.
2. Any layout, bit depth and colour profile becomes 8-bit sRGB. Outlines omit shadows and halos.
"""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import Field, PositiveFloat

from volclass.core.errors import InputError
from volclass.core.settings import Settings

VERSION = 2
"""What new models are trained with."""
BitDepth = Annotated[int, Field(ge=8, le=16)]
_COMPONENTS = ("juvenile", "lithic", "altered", "crystal")


class Preprocessing(Settings):
    version: int = VERSION
    bit_depth: BitDepth | None = None
    """Of pictures stored in 16 bits or more, in place of what their tags or values say."""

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


class ComponentrySettings(Settings):
    """What is reported of each sample's shares."""

    watch: str = "juvenile"
    """The class that gets a detection limit and a comparison between dates."""
    margin: float = Field(0.05, gt=0, lt=0.5)
    """The wanted half-width of that class's 95% interval, as a share: 0.05 is ±5 points."""
    detection_limit: float | None = Field(None, gt=0, lt=1)
    """While none of that class is seen, count on until so small a share would have shown."""

    def spelt_as(self, classes: Sequence[str]) -> Self:
        from volclass.core.labelled import class_key  # It loads pandas, which --help must not.

        same = [name for name in classes if class_key(name) == class_key(self.watch)]
        return self.model_copy(update={"watch": same[0]}) if same else self

    def belongs_with(self, classes: Sequence[str]) -> bool:
        """Whether the watched class was looked for. The default is no part of other schemes."""
        spelt = "/".join(classes).casefold()
        return self.watch != DEFAULT_COMPONENTRY.watch or any(c in spelt for c in _COMPONENTS)

    def among(self, classes: Sequence[str]) -> Self:
        """For a model with these `classes`, which need not include the default."""
        settings = self.spelt_as(classes)
        if settings.watch not in classes and self.watch != DEFAULT_COMPONENTRY.watch:
            raise InputError(f"The model has no class {self.watch}, only {', '.join(classes)}.")
        return settings


class ScanSettings(Settings):
    """How scans are read and segmented."""

    um_per_px: PositiveFloat | None = None
    """By default, each file's own scale, if ImageJ or OME gave it one."""
    smallest_px: PositiveFloat | None = None
    """The diameter below which a thing is dust; by default 15% of the usual grain's."""
    bit_depth: BitDepth | None = None
    """Of pictures stored in 16 bits; by default a model's own, a tag's, or one inferred."""


DEFAULT_COMPONENTRY = ComponentrySettings()
DEFAULT_SCANNING = ScanSettings()
